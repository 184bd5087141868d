"""Each way to dispatch and run jobs, and the operator's actions on a large tree."""

import asyncio
import subprocess

from benchmarks import clock, project
from benchmarks.app.jobs import noop
from benchmarks.scenarios import Figure, Figures, Size, drain_rate, expect, timed
from django_jobflow import RunNotFound, batch, dispatch_many, watch


def dispatch(size: Size) -> Figures:
    count = size(2_000)
    noop().dispatch()
    seconds = timed(lambda: [noop().dispatch() for _ in range(count)])
    yield Figure("one by one", count / seconds, "jobs/s")


def adispatch(size: Size) -> Figures:
    count = size(2_000)

    async def rate() -> float:
        await noop().adispatch()
        start = clock.now()
        for _ in range(count):
            await noop().adispatch()
        return count / (clock.now() - start)

    yield Figure("one by one", asyncio.run(rate()), "jobs/s")


def dispatch_sync(size: Size) -> Figures:
    few, many = size(500), size(10_000)
    seconds = timed(lambda: [noop().dispatch_sync() for _ in range(few)])
    yield Figure("one by one", few / seconds, "jobs/s")
    seconds = timed(lambda: batch(noop() for _ in range(many)).dispatch_sync())
    expect("jobs run", clock.count(), few + many)
    yield Figure("one batch", many / seconds, "jobs/s")


def django_tasks(size: Size) -> Figures:
    from benchmarks.app.tasks import noop_task  # Loads the backend, which no other scenario needs.

    count = size(10_000)
    seconds = timed(lambda: [noop_task.enqueue() for _ in range(count)])
    yield Figure("enqueue", count / seconds, "jobs/s")
    yield Figure("drain", drain_rate(count), "jobs/s")


def _command(*arguments: str) -> float:
    return timed(lambda: subprocess.run(project.manage(*arguments), check=True))


def runjobs(size: Size) -> Figures:
    count = size(50_000)
    yield Figure("with nothing to do", _command("runjobs"), "s")
    dispatch_many(noop() for _ in range(count))
    _command("runjobs")
    expect("jobs run", clock.count(), count)
    jobs, seconds = clock.after_start_up(clock.read())
    yield Figure("drain", jobs / seconds, "jobs/s")


def tree(size: Size) -> Figures:
    branches = size(1_000)
    start = clock.now()
    run = batch(batch(noop() for _ in range(100)) for _ in range(branches)).dispatch()
    yield Figure(f"dispatch {branches * 100:,} jobs", clock.now() - start, "s")

    yield Figure("cancel", timed(run.cancel), "s")
    expect("after cancel", watch(run.id).status, "cancelled")

    yield Figure("retry", timed(watch(run.id).retry), "s")
    yield Figure("drain", drain_rate(branches * 100), "jobs/s")
    expect("after retry", watch(run.id).status, "succeeded")

    yield Figure("prune, with start-up", _command("jobflow", "prune", "--older-than", "0"), "s")
    try:
        watch(run.id)
    except RunNotFound:
        return
    raise RuntimeError("The tree is still there after prune.")


SCENARIOS = [dispatch, adispatch, dispatch_sync, django_tasks, runjobs, tree]
