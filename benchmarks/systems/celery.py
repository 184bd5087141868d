"""Celery on Redis.

Settings: two workers with the solo pool (no parent process to pass through), a prefetch of 100,
no gossip, mingle, heartbeat or logging. Only the members of a chord store a result.

It keeps no history. A job is acknowledged before it runs, so a worker's crash loses the one that
is running; a crash of Redis loses all that was not saved to disk, which here is everything.
"""

import os
import sys

import celery

from benchmarks.clock import tick

app = celery.Celery(broker=os.environ["BENCH_URL"], backend=os.environ["BENCH_URL"], fixups=[])
app.conf.worker_prefetch_multiplier = 100

_WORKER = [sys.executable, "-m", "celery", "--app", __name__, "worker", "--loglevel=WARNING"]
_WORKER += ["--pool=solo", "--concurrency=1"]
_WORKER += ["--without-gossip", "--without-mingle", "--without-heartbeat"]
WORKERS = [[*_WORKER, f"--hostname={name}"] for name in ("one", "two")]


@app.task(ignore_result=True)
def noop() -> None:
    tick()


@app.task
def member() -> None:
    tick()


def install() -> None:
    """Redis needs no tables."""


def dispatch(count: int) -> None:
    for _ in range(count):
        noop.delay()


def dispatch_bulk(count: int) -> None:
    with app.producer_or_acquire() as producer:
        for _ in range(count):
            noop.apply_async(producer=producer)


def chain(steps: int) -> None:
    celery.chain([noop.si() for _ in range(steps)]).delay()


def batch(members: int, steps: int) -> None:
    def one() -> celery.Signature:
        before = [noop.si() for _ in range(steps - 1)]
        return celery.chain([*before, member.si()]) if before else member.si()

    celery.chord([one() for _ in range(members)], noop.si()).delay()
