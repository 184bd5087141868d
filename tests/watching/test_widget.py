"""The element and the client in Chromium. The test itself does the work, or plays the socket."""

import json
import math
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from django_jobflow import batch, chain, reporting
from django_jobflow.api import make_token
from django_jobflow.models import Node, Watch
from tests.app.jobs import echo, noop, refuse
from tests.processes import wait_for
from tests.watching.visit import Site

MARKUP = '"><img src=x onerror=alert(1)>'
RECORD_EVENTS = """window.heard = [];
for (const name of ["update", "succeeded", "cancelled", "finished", "missing"])
  document.addEventListener(`jobflow:${name}`, (e) => heard.push([name, e.detail?.status]));"""
LOOKS = """(all) => all.map((element) => [
  element.getAttribute("state"),
  element.querySelector("progress").getAttribute("value"),
  element.querySelector("a").getAttribute("href"),
  ...["state", "percent", "count", "message", "link", "error"].map(
    (part) => element.querySelector(`.jobflow-${part}`).textContent)])"""


@pytest.fixture
def site(processes, page):
    page.add_init_script(RECORD_EVENTS)
    return Site(processes, page)


def until(page, condition):
    wait_for(lambda: page.wait_for_timeout(10) or condition())


def test_a_visitor_with_a_token_cancels_from_the_keyboard(site, page):
    widget = site.show(noop().dispatch())
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(widget).to_have_attribute("state", "cancelled")
    heard = [[name, "cancelled"] for name in ("update", "cancelled", "finished")]
    assert page.evaluate("heard") == heard
    until(page, lambda: all(socket.is_closed() for socket in site.sockets))


def test_a_cancel_that_fails_can_be_tried_again(site, page):
    page.route("**/cancel/", lambda route: route.fulfill(status=502, body="Bad gateway"), times=1)
    widget = site.show(noop().dispatch())
    widget.get_by_role("button").click()
    expect(widget.get_by_role("alert")).to_have_text("Could not cancel. Try again.")
    widget.get_by_role("button").click()
    expect(widget).to_have_attribute("state", "cancelled")
    expect(widget.get_by_role("alert", include_hidden=True)).to_be_empty()


def test_the_script_shows_any_data_as_the_server_does(site, page, drain):
    figures = [(0, 0), (12, 10), (math.nan, 10), (-1, 10), (1, math.inf), (2.5, 10), (40, 100)]
    watches = [Watch.objects.start(MARKUP) for _ in figures]
    results = [MARKUP, "/a.zip", {"url": "javascript:alert(1)"}, {"url": "/a", "label": MARKUP}, 7]
    works = [*map(echo, results), refuse(MARKUP), chain([]), batch([noop()])]
    runs = [work.dispatch() for work in works]
    widgets = site.show(*watches, *runs)
    with ExitStack() as running:
        for watch, (done, total) in zip(watches, figures, strict=True):
            running.enter_context(reporting(watch.id)).progress(done, total, MARKUP)
        drain()
        expect(page.locator(".jobflow-message", has_text=MARKUP)).to_have_count(len(figures) + 1)
        expect(page.locator("[state=waiting]")).to_have_count(0)
        expect(page.locator("[state=running]")).to_have_count(len(figures))
        live = widgets.evaluate_all(LOOKS)
        assert page.locator("img").count() == 0
        page.route("**/jobflow.js", lambda route: route.abort())
        page.reload()
        assert widgets.evaluate_all(LOOKS) == live
    assert [looks[1] for looks in live[:7]] == [None, "100", None, "0", None, "25", "40"]
    assert [looks[2] for looks in live[7:11]] == [None, "/a.zip", None, "/a"]


def test_the_widget_stops_when_its_run_is_gone(site, page, ann):
    run = noop().dispatch(owner=ann)
    widget = site.show(run, user=ann)
    until(page, lambda: site.frames)
    Node.objects.all().delete()
    expect(widget.get_by_role("status")).to_have_text("Not found")
    assert page.evaluate("heard.at(-1)[0]") == "missing"
    until(page, lambda: all(socket.is_closed() for socket in site.sockets))
    assert len(site.polls) == 1


def test_late_lost_and_missing_frames_never_have_the_last_word(site, page):
    first, second = noop().dispatch(), noop().dispatch()
    asked, sockets = [], []

    def play(socket):
        sockets.append(socket)
        socket.on_message(lambda frame: asked.append(json.loads(frame).get("subscribe")))

    page.route_web_socket("**/ws/jobflow/", play)
    page.clock.install()
    one, two = site.show(first, second).all()
    until(page, lambda: len(asked) == 2)
    for version, progress in [(5, 50), (3, 30)]:
        state = {"status": "running", "version": version, "progress": progress}
        sockets[0].send(json.dumps(first.as_dict() | state))
    expect(one).to_contain_text("50%")

    # The socket still answers, but the frame with the ending was lost.
    page.clock.run_for(6_000)
    until(page, lambda: asked.count(str(first.id)) > 1)
    assert page.evaluate("heard") == [["update", "running"]]
    sockets[0].send(json.dumps(first.as_dict() | {"status": "succeeded", "version": 6}))
    expect(one).to_have_attribute("state", "succeeded")

    # Now it is dead without having closed.
    second.cancel()
    page.clock.run_for(8_000)
    expect(two).to_have_attribute("state", "cancelled")


def test_widgets_survive_swaps(site, page):
    old, new, morphed = (noop().dispatch() for _ in range(3))
    widget = site.show(old)
    parse = """async (url) => Document.parseHTMLUnsafe(await (await fetch(url)).text())
        .querySelector("jobflow-progress")"""
    swap = "(fresh) => { document.querySelector('main').innerHTML = fresh.outerHTML }"
    page.evaluate(swap, page.evaluate_handle(parse, site.address(new)))
    morph = """(element, fresh) => {
        for (const { name, value } of fresh.attributes) element.setAttribute(name, value) }"""
    widget.evaluate(morph, page.evaluate_handle(parse, site.address(morphed)))
    widget.evaluate("(element) => document.body.append(element)")
    old.cancel(), new.cancel()
    widget.get_by_role("button").click()
    expect(widget).to_have_attribute("state", "cancelled")
    assert morphed.refresh().status == "cancelled"
    assert [name for name, _ in page.evaluate("heard")] == ["update", "cancelled", "finished"]
    assert len(site.sockets) == 1


def test_the_client_works_with_no_element(site, page):
    run = noop().dispatch()
    script = """async ([id, token]) => {
        const { JobflowClient, isFinished } = await import("/static/jobflow/jobflow.js");
        const client = new JobflowClient({ api: "/any/prefix" });
        const refusal = await client.get(id).catch(({ status, error }) => [status, error]);
        const last = await new Promise((resolve) => client.watch(id, {
            token, onUpdate: (run) => isFinished(run) ? resolve(run) : client.cancel(id, { token }),
        }));
        return [refusal, last.status];
    }"""
    page.route(
        site.address(), lambda route: route.fulfill(content_type="text/html", body="<p>An app")
    )
    site.show()
    answer = page.evaluate(script, [str(run.id), make_token(run.id)])
    assert answer == [[404, "not_found"], "cancelled"]
