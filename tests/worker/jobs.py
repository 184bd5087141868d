"""Jobs that a test steers through files, which need no database and survive any crash."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from django.db import transaction

from django_jobflow import Job, current, job
from tests.app.jobs import write
from tests.processes import wait_for

SETTINGS = {"JOB_MODULES": ["tests.worker.jobs"]}


def mark(path, text=None):
    with open(path, "a") as file:
        file.write(f"{text or os.getpid()}\n")


def marks(path):
    return path.read_text().split() if path.exists() else []


@job
def tick(path: Path) -> None:
    mark(path)


@job
def held(folder: Path, name: str = "job") -> int:
    """Marks `name`, and then waits for the file `go`."""
    mark(folder / name)
    wait_for((folder / "go").exists, timeout=170)
    return os.getpid()


@job
def holds_the_gil(path: Path, seconds: int) -> None:
    mark(path)
    ctypes.PyDLL(None).sleep(seconds)


@job
def obedient(path: Path) -> None:
    mark(path)
    for _ in current().watcher.track(range(100_000), message="working"):
        time.sleep(0.01)


@job
def raises_after_go(folder: Path) -> None:
    mark(folder / "job")
    wait_for((folder / "go").exists)
    raise ValueError("unrelated")


@job
def suicidal(path: Path) -> None:
    mark(path)
    os.kill(os.getpid(), signal.SIGKILL)


@job(timeout=1)
def hangs_with_child(path: Path) -> None:
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    mark(path, f"{os.getpid()} {child.pid}")
    while True:
        try:
            time.sleep(600)
        except BaseException:
            continue


@job(timeout=1)
def hangs_in_transaction() -> None:
    with transaction.atomic(), transaction.atomic():
        write("doomed")
        time.sleep(600)


class SlowOnce(Job, timeout=1):
    path: Path

    def handle(self) -> int:
        mark(self.path)
        if self.try_index == 1:
            time.sleep(600)
        return self.try_index

    def can_retry(self, error):
        return isinstance(error, TimeoutError)

    def retry_delay(self):
        return 0


@job(atomic=True, max_retries=1, backoff=0)
def atomic_write(text: str) -> str:
    write(text)
    if text == "twice" and current().try_index == 1:
        raise ValueError("roll back")
    return text


async def asgi_application(scope, receive, send):
    """For Channels' own worker, which will not start without one."""


@job
def leaves_open(how: str) -> None:
    if how == "atomic":
        transaction.atomic().__enter__()
    else:
        transaction.set_autocommit(False)
    write("never committed")
