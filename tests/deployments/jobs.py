import os
import time
from pathlib import Path

from django.db import connection

from django_jobflow import Job, current, job
from tests.app.models import Entry
from tests.processes import wait_for
from tests.worker.jobs import mark, marks


class Resumes(Job, max_retries=1, backoff=0.1):
    done: int = 0

    def handle(self) -> int:
        if not self.done:
            self.done = 1
            self.checkpoint()
            raise ValueError("halfway")
        return self.done + 1


@job(concurrency=1)
def limited() -> None:
    pass


@job(unique=True)
def unique(text: str) -> None:
    pass


@job
def reads(entry: Entry) -> str:
    return entry.text


@job
def grows() -> None:
    current().add(limited() for _ in range(3))


@job
def until_cancelled() -> None:
    for _ in current().watcher.track(range(10_000), message="working"):
        time.sleep(0.01)


@job
def driver() -> str:
    return connection.Database.__name__


@job
def session(path: Path, company: int = 1) -> tuple[int, int]:
    """Its process and its server process, once `company` such jobs have started."""
    mark(path)
    wait_for(lambda: len(marks(path)) >= company)
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid(), pg_sleep(0.05)")
        return os.getpid(), cursor.fetchone()[0]
