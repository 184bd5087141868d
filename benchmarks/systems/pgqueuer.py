"""PgQueuer on PostgreSQL.

Settings: two workers with a batch size of 100, asyncpg and uvloop, durable tables (the default).

A finished job's row is deleted: a log keeps its status changes, but not its arguments or a result.
Jobs of a crashed worker run again after the heartbeat timeout. It has no chains or batches.
"""

import os
import sys

import asyncpg
import uvloop
from pgqueuer import AsyncpgDriver, Job, PgQueuer, Queries

from benchmarks.clock import tick

WORKERS = [[sys.executable, "-m", __name__]] * 2


async def _connect() -> AsyncpgDriver:
    return AsyncpgDriver(await asyncpg.connect(os.environ["BENCH_URL"]))


async def work() -> None:
    queuer = PgQueuer(await _connect())

    @queuer.entrypoint("noop")
    async def noop(job: Job) -> None:
        tick()

    await queuer.run(batch_size=100)


def install() -> None:
    global _run, _queries
    _run = uvloop.new_event_loop().run_until_complete
    _queries = Queries(_run(_connect()))
    _run(_queries.install())


def dispatch(count: int) -> None:
    async def each() -> None:
        for _ in range(count):
            await _queries.enqueue("noop", None)

    _run(each())


def dispatch_bulk(count: int) -> None:
    _run(_queries.enqueue(["noop"] * count, [None] * count, [0] * count))


if __name__ == "__main__":
    uvloop.run(work())
