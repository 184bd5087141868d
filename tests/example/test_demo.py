"""`manage.py demo`, with its real server and worker."""

import re
import signal
import socket
import zipfile

import psutil
import pytest
from playwright.sync_api import expect

from tests.example.photos import phone_photo, photo
from tests.processes import wait_for


@pytest.fixture
def start(processes, tmp_path):
    env = {"EXAMPLE_DATA_DIR": str(tmp_path), "EXAMPLE_STEP_PAUSE": "0.2", "DATABASE_URL": ""}
    return lambda port=0: processes.python("manage.py", "demo", "--port", port, env=env)


def wait_until_up(demo):
    """Return the site's address."""
    demo.wait_for_output("is ready")
    port = int(re.search(r"127.0.0.1:(\d+)", demo.output())[1])

    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_for(listening)
    return f"http://127.0.0.1:{port}/"


def alive(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def test_both_pipelines_run_live_in_a_browser(start, page):
    demo = start()
    page.goto(wait_until_up(demo))
    page.get_by_label("Username").fill("demo")
    page.get_by_label("Password").fill(re.search(r"Password +(\S+)", demo.output())[1])
    page.get_by_role("button", name="Log in").click()

    page.get_by_role("link", name="Make an album").click()
    page.get_by_label("Title").fill("Holiday")
    files = [
        {"name": "a.jpg", "mimeType": "image/jpeg", "buffer": content}
        for content in (photo(), phone_photo())
    ]
    page.get_by_label("Photos").set_input_files(files)
    page.get_by_role("button", name="Make the album").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the zip").click()
    assert zipfile.ZipFile(download.value.path()).namelist() == ["01-a.jpg", "02-a.jpg"]
    expect(page.locator("figure img")).to_have_count(2)

    page.get_by_role("link", name="Onboarding").click()
    page.get_by_label("Name").fill("New Hire")
    page.get_by_label("Email").fill("new@example.com")
    page.get_by_label("fail once").check()
    page.get_by_role("button", name="Add the employee").click()
    expect(page.locator(".step.undone")).to_have_count(4)
    page.get_by_role("button", name="Resume").click()
    expect(page.locator(".step.succeeded")).to_have_count(5)
    demo.wait_for_output("Hello New Hire")

    page.get_by_role("link", name="My jobs").click()
    expect(page.locator("jobflow-progress[state=succeeded]")).to_have_count(2)
    assert "Internal Server Error" not in demo.output()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_signal_stops_the_server_and_the_worker(start, number):
    demo = start()
    wait_until_up(demo)
    children = demo.descendants()
    demo.signal(number)
    assert demo.wait() == 0
    wait_for(lambda: not alive(children))
    assert "Traceback" not in demo.output()


def test_a_port_in_use_is_explained(start):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        demo = start(taken.getsockname()[1])
        assert demo.wait() == 1
    assert "make demo PORT=" in demo.output()
    assert "Password" not in demo.output()
