"""Scenarios for `benchmarks.wide`, written on the public API alone.

A scenario runs in a trial of its own, on a migrated database. It takes `size`, which scales a
number of jobs by `--scale`, and yields figures.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from django.db import connection

from benchmarks import clock, project
from django_jobflow import Job, dispatch_many
from django_jobflow.models import Node

Size = Callable[[int], int]


class Figure(NamedTuple):
    label: str
    value: float
    unit: str
    at_most: float | None = None


Figures = Iterator[Figure]
Scenario = Callable[[Size], Figures]


def timed(work: Callable[[], object]) -> float:
    start = clock.now()
    work()
    return clock.now() - start


def drain_rate(count: int, *options: str) -> float:
    """Start a worker on the `count` jobs that wait, and leave its start-up out of the rate."""
    clock.reset()
    with project.worker(*options) as workers:
        jobs, seconds = clock.after_start_up(workers.wait_for(count))
    return jobs / seconds


def dispatch_and_drain(jobs: Iterable[Job]) -> Figures:
    start = clock.now()
    count = len(dispatch_many(jobs))
    yield Figure("dispatch", count / (clock.now() - start), "jobs/s")
    yield Figure("drain", drain_rate(count), "jobs/s")


def analyze() -> None:
    """Gather the statistics that the server would soon gather by itself."""
    with connection.cursor() as cursor:
        cursor.execute(
            f"ANALYZE TABLE {Node._meta.db_table}" if connection.vendor == "mysql" else "ANALYZE"
        )


def expect(what: str, found: object, expected: object) -> None:
    """A figure counts only if the work was really done."""
    if found != expected:
        raise RuntimeError(f"{what}: expected {expected}, found {found}")
