"""Procrastinate on PostgreSQL.

Settings: two workers of eight concurrent async jobs, on psycopg 3 with LISTEN, and no logging.

It keeps every job's row and events, but no result. Jobs of a crashed worker stay "doing" until
the project's own periodic task retries them. It has no chains or batches.
"""

import os
import sys

import procrastinate

from benchmarks.clock import tick

app = procrastinate.App(
    connector=procrastinate.PsycopgConnector(conninfo=os.environ["BENCH_URL"], max_size=8)
)

_PROGRAM = [sys.executable, "-m", "procrastinate", f"--app={__name__}.app", "--log-level=warning"]
WORKERS = [[*_PROGRAM, "worker", "--concurrency=8"]] * 2


@app.task
async def noop() -> None:
    tick()


def install() -> None:
    app.open()
    app.schema_manager.apply_schema()


def dispatch(count: int) -> None:
    for _ in range(count):
        noop.defer()


def dispatch_bulk(count: int) -> None:
    noop.batch_defer(*[{}] * count)
