"""Cost follows live work: not its square, and not history."""

import io
import resource
import statistics
import sys
from datetime import timedelta

from django.apps import apps
from django.core.management import call_command
from django.db import connection

from benchmarks.app.jobs import noop
from benchmarks.scenarios import Figure, Figures, Size, drain_rate, timed
from django_jobflow import batch, chain, dispatch_many

LATER = timedelta(days=1)


def _noops(count: int):
    return (noop() for _ in range(count))


def ten_times(size: Size) -> Figures:
    shapes = {
        "jobs": (size(30_000), lambda count: dispatch_many(_noops(count))),
        "batch": (size(30_000), lambda count: batch(_noops(count)).dispatch()),
        "chain": (size(500), lambda count: chain(_noops(count)).dispatch()),
    }

    def seconds(dispatch, count: int) -> tuple[float, float]:
        return timed(lambda: dispatch(count)), count / drain_rate(count)

    for shape, (count, dispatch) in shapes.items():
        small, large = seconds(dispatch, count), seconds(dispatch, 10 * count)
        for step, before, after in zip(("dispatch", "drain"), small, large, strict=True):
            label = f"{shape}, {count:,} to {10 * count:,}: {step} time"
            yield Figure(label, after / before, "x", at_most=12)


def _on_each_table(statement: str) -> None:
    models = apps.get_app_config("django_jobflow").get_models(include_auto_created=True)
    with connection.cursor() as cursor:
        for table in {model._meta.db_table for model in models}:
            cursor.execute(statement.format(connection.ops.quote_name(table)))


def _drain(count: int) -> float:
    dispatch_many(_noops(count))
    return drain_rate(count)


def history(size: Size) -> Figures:
    def rate() -> float:
        return statistics.median(_drain(size(50_000)) for _ in range(3))

    # Without this the server analyses the tables by itself, and "before" means nothing.
    if connection.vendor == "postgresql":
        _on_each_table("ALTER TABLE {} SET (autovacuum_analyze_threshold = 2000000000)")
    elif connection.vendor == "mysql":
        _on_each_table("ALTER TABLE {} STATS_AUTO_RECALC = 0")

    empty = rate()
    yield Figure("drain, new tables", empty, "jobs/s")
    _drain(size(1_000_000))
    dispatch_many(noop().delay_for(LATER) for _ in range(size(100_000)))
    batch(chain([noop().delay_for(LATER), *_noops(100)]) for _ in range(size(1_000))).dispatch()

    yield Figure("slowdown before ANALYZE", 100 * (1 - rate() / empty), "%", at_most=20)
    _on_each_table("ANALYZE TABLE {}" if connection.vendor == "mysql" else "ANALYZE {}")
    yield Figure("slowdown after ANALYZE", 100 * (1 - rate() / empty), "%", at_most=20)


def held_back(size: Size) -> Figures:
    def rate() -> float:
        return statistics.median(_drain(size(50_000)) for _ in range(3))

    free = rate()
    # The one job that the limit lets through waits in a paused queue, so all of them stay.
    call_command("jobflow", "pause", "held", stdout=io.StringIO())
    dispatch_many(noop().using(concurrency=1, queue="held") for _ in range(size(100_000)))
    yield Figure("slowdown with 100,000 behind one key", 100 * (1 - rate() / free), "%", at_most=20)


def generator_memory(size: Size) -> Figures:
    count = size(1_000_000)
    yield Figure(f"dispatch a batch of {count:,}", timed(batch(_noops(count)).dispatch), "s")
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    yield Figure("peak memory", peak / 1e6, "MB", at_most=500)


SCENARIOS = [ten_times, history, held_back, generator_memory]
