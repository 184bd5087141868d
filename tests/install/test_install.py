"""The README and the tutorial, followed word for word. `make test-install` runs these."""

import re
import subprocess
import zipfile

import pytest
from playwright.sync_api import expect

from tests.install.listings import commands, listings
from tests.install.newcomer import PASSWORD, USERNAME
from tests.processes import ROOT

pytestmark = pytest.mark.timeout(900)

HASHED_SETTINGS = """# Add to mysite/settings.py
DEBUG = False
ALLOWED_HOSTS = ["127.0.0.1"]
STATIC_ROOT = BASE_DIR / "collected"
STORAGES = {
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.ManifestStaticFilesStorage"}
}
"""
HASHED_URLS = """# Add to mysite/urls.py
from django.views.static import serve
urlpatterns += [path("static/<path:path>", serve, {"document_root": "collected"})]
"""
# What the README takes for granted: a project with an app, and a page that posts to the view.
SHOP = [
    '# Add to mysite/settings.py\nINSTALLED_APPS += ["shop"]\n',
    """# Add to mysite/urls.py
from django.views.generic import TemplateView
from shop.views import start
urlpatterns += [path("", TemplateView.as_view(template_name="home.html")), path("start/", start)]
""",
    """{# shop/templates/home.html #}
<form method="post" action="/start/">{% csrf_token %}<button>Start</button></form>
""",
]


def test_the_wheel_holds_the_whole_package_and_nothing_else(wheel):
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    git = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "django_jobflow"]
    assert names == set(subprocess.check_output(git, cwd=ROOT, text=True).splitlines())


def test_the_readme_works_from_a_git_url(newcomer, page):
    newcomer.install("pip install git+", ROOT)
    newcomer.run("django-admin startproject mysite .")
    newcomer.run("python manage.py startapp shop")
    for listing in [text for language, text in listings("README.md") if language != "sh"] + SHOP:
        newcomer.save(listing)
    *setup, worker = [line for line in commands("README.md") if "manage.py" in line]
    for line in setup:
        newcomer.run(line)
    newcomer.run("python manage.py check --database default --fail-level DEBUG")
    newcomer.start(worker)

    _, site = newcomer.serve()
    page.goto(site)
    page.get_by_role("button", name="Start").click()
    expect(page.locator("jobflow-progress")).to_have_attribute("state", "succeeded")


def test_the_tutorial_works_from_the_wheel(newcomer, wheel, page):
    newcomer.install("pip install /", wheel)
    *setup, (_, runserver), (_, runjobs), (_, runworker) = listings("docs/tutorial.md")
    for language, text in setup:
        for step in text.splitlines() if language == "sh" else [text]:
            (newcomer.run if language == "sh" else newcomer.save)(step)
    newcomer.run("python manage.py check --database default --fail-level DEBUG")

    server, site = newcomer.serve(runserver.strip())
    page.goto(site)
    page.get_by_label("Username").fill(USERNAME)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()
    page.get_by_role("button", name="Start a report").click()
    expect(page.locator("jobflow-progress")).to_have_attribute("state", "waiting")
    newcomer.run(runjobs.strip())
    see_the_result_and_the_admin(page, site)
    server.kill()

    newcomer.save(HASHED_SETTINGS)
    newcomer.save(HASHED_URLS)
    newcomer.run("python manage.py collectstatic --noinput")
    newcomer.start(runworker.strip())
    _, site = newcomer.serve()
    page.goto(site)
    page.get_by_role("button", name="Start a report").click()
    script = page.locator("jobflow-progress script")
    expect(script).to_have_attribute("src", re.compile(r"jobflow\.[0-9a-f]{12}\.js$"))
    see_the_result_and_the_admin(page, site)


def see_the_result_and_the_admin(page, site):
    tutorial = (ROOT / "docs/tutorial.md").read_text()
    expect(page.locator("jobflow-progress")).to_contain_text(
        re.search(r'shows "(.+?)"', tutorial)[1]
    )
    page.goto(site + re.search(r"<http://127.0.0.1:8000(/admin/.*?)>", tutorial)[1])
    page.get_by_role("link", name="Sales report").first.click()
    expect(page.get_by_text("Regions").first).to_be_visible()
    page.wait_for_load_state()
