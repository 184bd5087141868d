"""The Django project of `benchmarks.settings`, as a trial uses it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from django.core.management import call_command

from benchmarks import clock, processes


def manage(*arguments: str) -> list[str]:
    return [sys.executable, "-m", "django", *arguments]


def migrate() -> None:
    call_command("migrate", run_syncdb=True, verbosity=0)


def worker_command(*options: str) -> list[str]:
    return manage("jobflow", "worker", "--processes", "2", *options)


def worker(*options: str) -> AbstractContextManager[processes.Workers]:
    return processes.workers([worker_command(*options)], grace=30)


def warm_up(workers: processes.Workers, dispatch: Callable[[int], None]) -> None:
    """Feed the workers until two processes have run a job, then leave them idle.

    A system may prefer one process while there is little to do, so two seconds is also enough.
    """
    clock.reset()
    sent = 0
    while True:
        dispatch(20)
        sent += 20
        ticks = workers.wait_for(sent)
        if len({tick.pid for tick in ticks}) >= 2 or ticks[-1].at - ticks[0].at > 2:
            break
    time.sleep(0.2)
    clock.reset()


@contextmanager
def idle_worker(*options: str) -> Iterator[processes.Workers]:
    from benchmarks.systems.jobflow import dispatch  # Needs Django set up.

    with worker(*options) as workers:
        warm_up(workers, dispatch)
        yield workers
