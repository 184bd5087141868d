"""Huey on Redis, PostgreSQL or SQLite.

Settings: two worker processes, no periodic tasks or logging. It blocks on Redis and listens on
PostgreSQL. On SQLite it uses WAL with fsync and polls every 10 ms.

It keeps no history. On all three a job is removed before it runs (Redis's optional `acks` is off,
as by default), so a worker's crash loses the one that is running. A crash of Redis loses all that
was not saved to disk, which here is everything.
"""

import os
import sys

import huey

from benchmarks.clock import tick

URL = os.environ["BENCH_URL"]
if URL.startswith("redis"):
    app = huey.RedisHuey(url=URL)
elif URL.startswith("sqlite"):
    app = huey.SqliteHuey(filename=URL.removeprefix("sqlite:///"), fsync=True, timeout=60)
else:
    app = huey.PostgresHuey(dsn=URL)

_CONSUMER = [sys.executable, "-m", "huey.bin.huey_consumer", f"{__name__}.app", "--quiet"]
_CONSUMER += ["--workers=2", "--worker-type=process", "--no-periodic"]
WORKERS = [[*_CONSUMER, "--delay=0.01", "--max-delay=0.01"]]


@app.task()
def noop(*results: object) -> None:
    tick()


def install() -> None:
    """Huey creates its tables on import."""


def dispatch(count: int) -> None:
    for _ in range(count):
        noop()


dispatch_bulk = dispatch


def _chain(steps: int) -> huey.api.Task:
    first = noop.s()
    for _ in range(steps - 1):
        first.then(noop)
    return first


def chain(steps: int) -> None:
    app.enqueue(_chain(steps))


def batch(members: int, steps: int) -> None:
    app.enqueue(huey.chord([_chain(steps) for _ in range(members)], noop.s()))
