"""What a worker costs while it has nothing to do."""

import os
import time

from django.db import connection

from benchmarks import clock, project
from benchmarks.scenarios import Figure, Figures, Size

# What each database can count, and how to ask. SQLite's statements are traced to the clock file.
COUNTERS = {
    "postgresql": (
        "transactions",
        "SELECT datname, xact_commit + xact_rollback FROM pg_stat_database"
        " WHERE datname = current_database()",
    ),
    "mysql": ("statements on the whole server", "SHOW GLOBAL STATUS LIKE 'Questions'"),
    "sqlite": ("statements", None),
}

# PostgreSQL can take ten seconds to report the transactions of start-up.
SETTLE = 12


def _count(query: str | None) -> int:
    if query is None:
        return clock.count()
    with connection.cursor() as cursor:
        cursor.execute(query)
        return int(cursor.fetchone()[1])


def at_rest(size: Size) -> Figures:
    seconds = size(20)
    counted, query = COUNTERS[connection.vendor]
    if query is None:
        os.environ["BENCH_TRACE_SQLITE"] = "1"
    # This process's own transactions are reported when its connection closes.
    connection.close()
    with project.worker() as workers:
        time.sleep(SETTLE)
        processes = workers.processes()

        def totals() -> tuple[float, int]:
            workers.check()
            return sum(sum(process.cpu_times()[:2]) for process in processes), _count(query)

        before = totals()
        time.sleep(seconds)
        cpu, queries = (now - then for now, then in zip(totals(), before, strict=True))
        memory = max(process.memory_info().rss for process in processes)
    if not queries:
        raise RuntimeError("The counter saw no query, not even a heartbeat.")
    yield Figure(f"CPU of all {len(processes)} processes", 100 * cpu / seconds, "%", at_most=1)
    yield Figure("memory of the largest process", memory / 1e6, "MB", at_most=80)
    yield Figure(counted, queries / seconds, "a second", at_most=10)


SCENARIOS = [at_rest]
