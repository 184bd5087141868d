"""Chromium on a plain WSGI server, under a policy that forbids inline script and style."""

import pytest
from django.contrib import admin
from django.urls import path
from playwright.sync_api import expect

from django_jobflow import batch, chain
from django_jobflow.admin import register
from tests.admin.jobs import held
from tests.admin.visitor import BASE, address
from tests.app.jobs import boom, flaky, noop, note, write, written
from tests.processes import wait_for

WITH_JOBS = {"JOB_MODULES": ["tests.admin.jobs"]}


class StrictSite(admin.AdminSite):
    def admin_view(self, view, cacheable=False):
        def with_policy(*args, **kwargs):
            response = view(*args, **kwargs)
            response["Content-Security-Policy"] = "default-src 'self'"
            return response

        return super().admin_view(with_policy, cacheable)


site = StrictSite(name="strict")
register(site)
urlpatterns = [path("admin/", site.urls)]
pytestmark = pytest.mark.urls(__name__)


@pytest.fixture
def visit(page, live_server, admin_client):
    cookie = admin_client.cookies["sessionid"].value
    page.context.add_cookies([{"name": "sessionid", "value": cookie, "url": live_server.url}])
    refused = []
    page.on("console", lambda line: "Security Policy" in line.text and refused.append(line.text))

    def go(where):
        assert "content-security-policy" in page.goto(live_server.url + where).headers

    yield go
    page.goto("about:blank")
    assert not refused


def box(page, run):
    return page.locator(f"#jf-box-{run.id}")


def test_a_nested_pipeline_runs_fails_is_resumed_by_a_click_and_finishes(page, visit, processes):
    inner = chain([held("go"), flaky("licence"), note("sync")], name="Cloud")
    run = chain([batch([note("mail"), inner]), held("finish")], name="Onboarding").dispatch()
    slow, licence, _ = run.children[0].children[1].children
    visit(f"{BASE}pipeline/")
    page.get_by_role("link", name="Onboarding").click()
    expect(page.locator("#jf-status")).to_have_text("waiting")
    page.evaluate("window.neverReloaded = true")

    processes.worker("--threads", 2, settings=WITH_JOBS)
    expect(box(page, slow)).to_contain_text("Holding on")
    expect(box(page, slow).get_by_role("progressbar")).to_have_attribute("aria-valuenow", "40")
    write("go")
    expect(box(page, licence)).to_have_attribute("data-status", "failed")
    expect(page.locator(".jf-notice")).to_contain_text("ValueError: licence failed")
    assert page.evaluate("window.neverReloaded")

    page.get_by_role("link", name="Retry").click()
    expect(page.locator(".jf-preview")).to_contain_text("3 jobs will run")
    page.get_by_role("button", name="Yes, retry").click()
    expect(box(page, run.children[1])).to_have_attribute("data-status", "running")
    write("finish")

    expect(page.locator("#jf-status")).to_have_text("succeeded")
    expect(page.locator(".jf-notice")).to_have_count(0)
    assert sorted(written()) == ["finish", "go", "licence", "licence", "mail", "sync"]


def test_force_stop_ends_a_job_that_ignores_a_cancel(page, visit, processes):
    run = held("never").dispatch()
    processes.worker(settings=WITH_JOBS)
    visit(f"{BASE}worker/")
    page.get_by_role("link", name="held").click()

    for action, status in ("Cancel", "stopping"), ("Force stop", "cancelled"):
        page.get_by_role("link", name=action, exact=True).click()
        page.get_by_role("button", name="Yes").click()
        expect(page.locator("#jf-status")).to_have_text(status)
    assert run.refresh().status == "cancelled"


def test_updates_keep_the_focus_the_opened_fold_and_the_traceback(page, visit, drain):
    later = [noop().delay_for(600) for _ in range(12)]
    run = batch([boom(), *later]).allow_failures().dispatch()
    drain(through_delays=False)
    visit(address(run))

    page.get_by_role("link", name="8 more").press("Enter")
    expect(page.locator(".jf-card")).to_have_count(13)
    expect(page.locator(".jf-canvas a:focus")).to_have_count(1)
    page.get_by_text("Traceback", exact=True).press("Enter")
    drain()

    expect(page.locator("#jf-status")).to_have_text("succeeded")
    expect(page.locator(".jf-card")).to_have_count(13)
    expect(page.locator("details[open] > summary")).to_be_focused()


def test_a_poll_does_not_overtake_a_fold_that_is_slow_to_open(page, visit):
    page.clock.install()
    visit(address(batch([noop()] * 12).dispatch()))
    requests = []
    page.route("**/*open=*", lambda route: requests.append(route))

    page.get_by_role("link", name="7 more").press("Enter")
    page.clock.run_for(10_000)
    wait_for(lambda: page.title() and requests)
    requests[0].continue_()

    expect(page.locator(".jf-card")).to_have_count(12)
    expect(page.locator(".jf-canvas a:focus")).to_have_count(1)


def test_a_list_updates_and_keeps_its_ticks_and_says_when_it_cannot(page, visit, drain):
    noop().dispatch()
    noop().delay_for(600).dispatch()
    visit(f"{BASE}job/?status=waiting")
    page.locator(".action-select").first.check()

    drain(through_delays=False)
    expect(page.locator(".jf-badge")).to_have_text(["waiting", "succeeded"])
    expect(page.locator(".action-select").first).to_be_checked()

    page.context.clear_cookies()
    expect(page.locator("#jf-stale")).to_be_visible()


def test_no_page_scrolls_sideways_on_a_phone(page, visit, drain):
    run = chain([noop()] * 5 + [boom("x" * 300)], name="y" * 200).dispatch()
    drain()
    page.set_viewport_size({"width": 360, "height": 700})
    lists = [f"{BASE}{name}/" for name in ("overview", "pipeline", "job", "worker", "schedule")]

    for where in (*lists, address(run.children[-1]), address(run, "retry"), address(run)):
        visit(where)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, where
    assert page.locator(".jf-canvas").evaluate("canvas => canvas.scrollLeft") > 0
