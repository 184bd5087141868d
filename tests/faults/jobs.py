"""Jobs for tests that harm workers. See also `tests.worker.jobs`."""

import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
from django.db import transaction

from django_jobflow import Job, current, job
from tests.app.jobs import noop, write
from tests.app.models import Entry
from tests.processes import wait_for
from tests.worker.jobs import holds_the_gil, mark, marks

LEASE = 2
AWKWARD = "nul\0 surrogate\ud800 emoji\N{ROCKET} \\ \t\n'\"%s"


def wait_for_own_go(folder):
    mark(folder / "job")
    wait_for((folder / f"go-{os.getpid()}").exists, timeout=170)


@job
def sleeps(path: Path, seconds: float) -> None:
    mark(path)
    time.sleep(seconds)


@job
def signs(folder: Path) -> int:
    """Waits for a file named after its process, then reports and returns that process's id."""
    wait_for_own_go(folder)
    current().watcher.notify(str(os.getpid()))
    return os.getpid()


@job(atomic=True)
def signs_atomically(folder: Path) -> None:
    wait_for_own_go(folder)
    write("signed", os.getpid())


class SignsCheckpoint(Job):
    folder: Path
    pid: int = 0

    def handle(self) -> None:
        wait_for_own_go(self.folder)
        self.pid = os.getpid()
        self.checkpoint()


@job
def until_told(folder: Path) -> None:
    """Reports all the time, until it is asked to stop or the file `go` exists."""
    mark(folder / "job")
    watcher = current().watcher
    while not (folder / "go").exists():
        watcher.notify(str(os.getpid()))
        if watcher.termination_requested:
            time.sleep(0.3)  # Tidying up takes a moment, which the job must be given.
            mark(folder / "told")
            return
        time.sleep(0.02)


@job
def holds_a_write(folder: Path) -> None:
    with transaction.atomic():
        write("held")
        mark(folder / "job")
        wait_for((folder / "go").exists, timeout=170)


@job
def has_a_child(path: Path, gil: bool) -> None:
    subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    if gil:
        holds_the_gil(path, 600).handle()
    sleeps(path, 600).handle()


@job
def adds(count: int) -> None:
    current().add(noop() for _ in range(count))


@job
def raises_awkwardly() -> None:
    text = AWKWARD + "x" * 10_000_000
    current().watcher.notify(text)
    raise ValueError(text)


@job
def repeats(text: str, times: int) -> str:
    return text * times


@job
def returns_awkward_text() -> str:
    return AWKWARD


@job
def measures(text: str) -> int:
    return len(text)


@job
def what_time() -> float:
    return time.time()


@job
def never_beside_itself(path: Path) -> None:
    """Hangs the first time. Later it fails if the first try's process is still there."""
    if not (earlier := marks(path)):
        holds_the_gil(path, 600).handle()
    assert not psutil.pid_exists(int(earlier[0]))


@job
def reads(entry: Entry) -> str:
    return entry.text


@job
def continues_after_go(folder: Path):
    wait_for_own_go(folder)
    return noop()
