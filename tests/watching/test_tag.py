import html
import re
from uuid import uuid4

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.template import engines
from django.test import RequestFactory
from django.urls import include, path
from django.utils import translation
from django.utils.translation import trans_real

from django_jobflow import chain, reporting
from django_jobflow.models import Node, Watch
from tests.app.jobs import echo, noop, refuse

pytestmark = pytest.mark.django_db
MARKUP = '"><img src=x onerror=alert(1)>'


def render(run, user=None, options="", with_request=True):
    request = RequestFactory().get("/")
    if user:
        request.user = user
    source = f"{{% load jobflow %}}{{% jobflow_progress run {options} %}}"
    template = engines["django"].from_string(source)
    return template.render({"run": run}, request if with_request else None)


def text(page, part):
    return html.unescape(re.search(f'class="jobflow-{part}"[^>]*>([^<]*)<', page)[1])


def attribute(page, name):
    found = re.search(f' {name}="([^"]*)"', page)
    return found and html.unescape(found[1])


def urlconf(*patterns):
    return type("Urls", (), {"urlpatterns": patterns})


def test_the_state_is_rendered_on_the_server(ann, drain):
    run = chain([echo(1), echo({"url": "/a b.zip", "message": "2 rows"})], name="Export")
    run = run.dispatch(owner=ann)
    page = render(run, ann)
    assert [text(page, p) for p in ("label", "state", "cancel")] == ["Export", "Waiting", "Cancel"]
    assert attribute(page, "csrf")
    assert not attribute(page, "token")
    drain()
    page = render(str(run.id), ann)
    assert [text(page, p) for p in ("percent", "message", "link")] == ["100%", "2 rows", "Download"]
    assert 'href="/a b.zip"' in page
    assert "<button" not in page


def test_cancel_is_offered_only_where_it_would_work(ann):
    assert "<button" not in render(noop().dispatch(owner=ann, cancellable=False), ann)
    assert "<button" not in render(chain([noop()]).dispatch(owner=ann).children[0], ann)
    assert "<button" not in render(noop().dispatch(owner=ann), ann, "cancel=False")


def test_a_run_with_no_owner_gets_a_token_that_works(client):
    run = noop().dispatch()
    token = attribute(render(run, with_request=False), "token")
    assert client.post(f"/jobflow/runs/{run.id}/cancel/?token={token}").status_code == 200


@pytest.mark.parametrize("with_request", [True, False])
def test_a_strangers_run_looks_like_an_unknown_one(ann, bob, with_request):
    run, unknown = chain([noop()], name="Salaries").dispatch(owner=ann), str(uuid4())
    expected = render(unknown, bob, with_request=with_request).replace(unknown, str(run.id))
    assert attribute(expected, "state") == ("missing" if with_request else "loading")
    assert render(run, bob, with_request=with_request) == expected
    ann.delete()
    assert render(run, with_request=with_request) == expected


def test_a_run_that_is_not_stored_yet_is_shown_waiting(ann):
    run = noop().dispatch(owner=ann)
    Node.objects.all().delete()
    assert text(render(run, ann), "state") == "Waiting"


def test_no_run_renders_nothing():
    assert render(None).strip() == render("").strip() == ""


def test_markup_stays_text(drain):
    runs = [chain([work], name=MARKUP).dispatch() for work in (refuse(MARKUP), echo(MARKUP))]
    drain()
    for run, part in zip(runs, ("error", "message"), strict=True):
        page = render(run)
        assert "<img" not in page
        assert text(page, "label") == text(page, part) == MARKUP


@pytest.mark.parametrize("url", ["javascript:alert(1)", "//a.test", "/\\a.test", "/\t/a.test", 3])
def test_only_web_addresses_become_links(url):
    for result in (url, {"url": url}):
        assert re.search('class="jobflow-link"[^>]* hidden', render(echo(result).dispatch_sync()))


def test_a_cancel_that_is_under_way_shows():
    run = Watch.objects.start("Import")
    with reporting(run.id):
        run.cancel()
        assert text(render(run), "state") == "Cancelling…"


def test_texts_are_translated(monkeypatch):
    german = {"Cancel": "Abbrechen", "about {time} left": "noch etwa {time}"}
    monkeypatch.setattr(trans_real.translation("de"), "gettext", lambda key: german.get(key, key))
    with translation.override("de"):
        page = render(noop().dispatch())
    assert (text(page, "cancel"), attribute(page, "lang")) == ("Abbrechen", "de")
    assert "noch etwa {time}" in attribute(page, "data-texts")


def test_missing_urls_are_explained(settings):
    settings.ROOT_URLCONF = urlconf()
    with pytest.raises(ImproperlyConfigured, match=r'include\("django_jobflow.urls"\)'):
        render(noop().dispatch())


def test_the_urls_are_found_under_any_prefix_and_namespace(settings):
    inner = [path("bg/", include("django_jobflow.urls", namespace="work"))]
    settings.ROOT_URLCONF = urlconf(path("api/v1/", include((inner, "api"))))
    assert attribute(render(noop().dispatch()), "api") == "/api/v1/bg/"


def test_static_files_work_with_hashed_names(settings, tmp_path):
    backend = "django.contrib.staticfiles.storage.ManifestStaticFilesStorage"
    settings.STATIC_ROOT, settings.STORAGES = tmp_path, {"staticfiles": {"BACKEND": backend}}
    call_command("collectstatic", interactive=False, verbosity=0, ignore_patterns=["admin"])
    names = re.findall(r'"/static/(jobflow/jobflow\.\w{12}\.\w+)"', render(noop().dispatch()))
    assert [(tmp_path / name).exists() for name in names] == [True, True]


@pytest.mark.parametrize(
    ("server", "socket"), [("WSGIServer/0.2", ""), ("gunicorn", "/ws/jobflow/")]
)
def test_only_the_development_server_is_spared_the_socket(server, socket):
    template = engines["django"].from_string("{% load jobflow %}{% jobflow_progress run %}")
    page = template.render(
        {"run": noop().dispatch()}, RequestFactory().get("/", SERVER_SOFTWARE=server)
    )
    assert attribute(page, "socket") == socket
