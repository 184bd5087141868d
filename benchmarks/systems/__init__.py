"""One adapter for each system. Every job does nothing but call `clock.tick()`.

An adapter is imported inside a trial, finds its storage in `BENCH_URL`, and has:

    WORKERS                 the commands that together start two job processes
    install()               create the tables
    dispatch(count)         dispatch jobs one by one, a commit each
    dispatch_bulk(count)    dispatch jobs in the system's fastest way
    chain(steps)            dispatch one chain, if the system has chains
    batch(members, steps)   dispatch a batch of jobs (one step) or of chains, with one callback
"""

from typing import NamedTuple

OURS = "jobflow"


class System(NamedTuple):
    label: str
    adapter: str
    storage: str | None  # None: the database of the row.
    backlog: int  # The first size to try for a drain.


SYSTEMS = {
    OURS: System("django-jobflow", "jobflow", None, 120_000),
    "celery": System("Celery, Redis", "celery", "redis", 7_000),
    "huey-redis": System("Huey, Redis", "huey", "redis", 12_000),
    "huey-postgres": System("Huey, PostgreSQL", "huey", "postgres", 6_000),
    "huey-sqlite": System("Huey, SQLite", "huey", "sqlite", 8_000),
    "dramatiq": System("Dramatiq, Redis", "dramatiq", "redis", 20_000),
    "pgqueuer": System("PgQueuer", "pgqueuer", "postgres", 50_000),
    "procrastinate": System("Procrastinate", "procrastinate", "postgres", 1_500),
    "django-tasks-db": System("django-tasks-db", "tasks_db", "postgres", 1_300),
    "bare": System("Bare INSERT + NOTIFY", "bare", "postgres", 0),
}
