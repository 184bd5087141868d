"""Chromium, a real server and a real worker."""

import pytest
from playwright.sync_api import expect

from django_jobflow import chain
from tests.app.jobs import noop
from tests.watching.project.jobs import export
from tests.watching.visit import Site


@pytest.mark.parametrize("setup", ["redis", "no redis", "no websocket"])
def test_watching_from_start_to_download(request, processes, page, ann, gate, setup):
    layers = request.getfixturevalue("redis_layer") if setup == "redis" else {}
    site = Site(processes, page, wsgi=setup == "no websocket", CHANNEL_LAYERS=layers)
    processes.worker("--threads", 2, settings=site.settings)
    kept = chain([noop(), export(gate.path)], name="Export").dispatch(owner=ann)
    dropped = export(gate.path).dispatch(owner=ann)
    first, second = site.show(kept, dropped, user=ann).all()

    gate.open_to(2)
    expect(first.get_by_role("progressbar")).to_have_attribute("value", "60")
    expect(first).to_contain_text("Step 2 of 2")
    expect(first).to_contain_text("Compressing")
    expect(first).to_contain_text("left")
    expect(second).to_contain_text("2 of 10")
    if setup == "no websocket":
        assert site.polls
        assert not site.frames
    else:
        assert len(site.sockets) == 1
        assert site.frames

    if setup == "redis":
        site.polls.clear()
        page.wait_for_timeout(11_000)  # Twice the layer's blocking read.
        assert [socket.is_closed() for socket in site.sockets] == [False]
        assert not site.polls
        assert "layer failed" not in site.server.output()

    second.get_by_role("button", name="Cancel").click()
    expect(second.get_by_role("status")).to_have_text("Cancelled")
    expect(second.get_by_role("button")).to_be_hidden()
    assert dropped.refresh().status == "cancelled"

    page.reload()
    gate.open_to(4)
    expect(first).to_contain_text("70%")

    site.server.kill()
    expect(first.get_by_role("status")).to_have_text("Reconnecting…")
    gate.open_to(6)
    site.start()
    expect(first).to_contain_text("80%")
    expect(first.get_by_role("status")).to_have_text("Running")

    gate.open_to(10)
    link = first.get_by_role("link", name="Download")
    expect(link).to_have_attribute("href", "/files/export.zip")
    expect(first).to_contain_text("100%")
    assert not [line for line in site.console if "Content Security Policy" in line]
    assert "Traceback" not in site.server.output()
