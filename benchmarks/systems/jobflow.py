"""django-jobflow with default settings. It keeps every job's history, and jobs after a crash."""

import django

import django_jobflow
from benchmarks import project

django.setup()

from benchmarks.app.jobs import noop  # noqa: E402

WORKERS = [project.worker_command()]
install = project.migrate


def dispatch(count: int) -> None:
    for _ in range(count):
        noop().dispatch()


def dispatch_bulk(count: int) -> None:
    django_jobflow.dispatch_many(noop() for _ in range(count))


def _chain(steps: int):
    return django_jobflow.chain([noop() for _ in range(steps)])


def chain(steps: int) -> None:
    _chain(steps).dispatch()


def batch(members: int, steps: int) -> None:
    work = [noop() if steps == 1 else _chain(steps) for _ in range(members)]
    django_jobflow.batch(work).then(noop()).dispatch()
