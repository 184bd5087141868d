from typing import Any

from django_jobflow import Fail, Job, chain, current, job
from tests.app.jobs import note, write, written
from tests.app.models import Entry
from tests.processes import wait_for


@job
def log_in(user: str, password: str, options: dict[str, Any]) -> dict[str, str]:
    current().watcher.set_meta(attempt=7, session_token="meta-secret")
    return {"name": "shown-result", "api_key": "result-secret"}


@job
def read(entry: Entry) -> str:
    if entry.text == "bad":
        raise ValueError("bad entry")
    return entry.text


@job
def expand():
    return chain([note("inner"), note("last").delay_for(600)], name="Returned")


@job
def held(until: str) -> None:
    """Runs until the test writes `until`."""
    current().watcher.progress(2, 5, "Holding on")
    wait_for(lambda: until in written())


class Hooked(Job):
    text: str

    def handle(self):
        raise ValueError(self.text)

    def failed(self, error):
        write("hook")


class Stubborn(Job):
    def handle(self):
        pass

    def compensate(self, result):
        if "refund allowed" not in written():
            raise Fail("The refund was refused")
