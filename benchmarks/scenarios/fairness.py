"""No job waits behind a slow one while there is room to run it."""

from benchmarks import clock, project
from benchmarks.app.jobs import SLEEPER, noop, sleep
from benchmarks.scenarios import Figure, Figures, Size
from django_jobflow import dispatch_many


def one_slow_job(size: Size) -> Figures:
    half, slow = size(5_000), size(30)
    with project.idle_worker() as workers:
        start = clock.now()
        dispatch_many([*(noop() for _ in range(half)), sleep(slow), *(noop() for _ in range(half))])
        ticks = workers.wait_for(2 * half + 1)
    tags = [tick.tag for tick in ticks]
    behind = len(tags) - 1 - tags.index(SLEEPER)
    yield Figure(f"short jobs that waited for the {slow} s job", behind, "jobs", at_most=0)
    last = max(tick.at for tick in ticks if tick.tag != SLEEPER)
    yield Figure("until the last short job", last - start, "s")


def eight_slots(size: Size) -> Figures:
    with project.idle_worker("--threads", "4") as workers:
        # The last burst is of the same job, so the worker has reason to think that it is quick.
        for label, burst in {
            "idle": [],
            "after tiny jobs": [noop() for _ in range(size(5_000))],
            "after tiny runs of the same job": [sleep(0) for _ in range(size(5_000))],
        }.items():
            clock.reset()
            dispatch_many(burst)
            workers.wait_for(len(burst))
            start = clock.now()
            dispatch_many(sleep(1) for _ in range(8))
            seconds = workers.wait_for(len(burst) + 8)[-1].at - start
            yield Figure(f"eight 1 s jobs, {label}", seconds, "s", at_most=1.3)


SCENARIOS = [one_slow_job, eight_slots]
