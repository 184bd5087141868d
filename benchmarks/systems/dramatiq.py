"""Dramatiq on Redis.

Settings: two processes of one thread (more only contend for the GIL), a prefetch of 100, no results
or logging. Idle workers poll at least every 10 ms, where the default backs off to a second.

It keeps no history. Jobs of a crashed worker are delivered again once its heartbeat has lapsed; a
crash of Redis loses all that was not saved to disk, which here is everything.
"""

import os
import sys

import dramatiq
from dramatiq.brokers.redis import RedisBroker
from dramatiq.middleware import GroupCallbacks
from dramatiq.rate_limits.backends import RedisBackend

from benchmarks.clock import tick

broker = RedisBroker(url=os.environ["BENCH_URL"])
broker.add_middleware(GroupCallbacks(RedisBackend(url=os.environ["BENCH_URL"])))
dramatiq.set_broker(broker)

_TUNED = ["env", "dramatiq_queue_prefetch=100", "dramatiq_worker_timeout=10"]
WORKERS = [[*_TUNED, sys.executable, "-m", "dramatiq", __name__, "--processes=2", "--threads=1"]]


@dramatiq.actor
def noop(previous: None = None) -> None:
    tick()


def install() -> None:
    """Redis needs no tables."""


def dispatch(count: int) -> None:
    for _ in range(count):
        noop.send()


dispatch_bulk = dispatch


def _chain(steps: int) -> dramatiq.pipeline:
    return dramatiq.pipeline([noop.message() for _ in range(steps)])


def chain(steps: int) -> None:
    _chain(steps).run()


def batch(members: int, steps: int) -> None:
    group = dramatiq.group(noop.message() if steps == 1 else _chain(steps) for _ in range(members))
    group.add_completion_callback(noop.message())
    group.run()
