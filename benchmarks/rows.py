"""What is compared, between which systems, and the ratio that each row requires."""

from dataclasses import dataclass

from benchmarks.systems import OURS

REDIS = ("celery", "huey-redis", "dramatiq")
POSTGRES = ("huey-postgres", "pgqueuer", "procrastinate", "django-tasks-db")
PIPELINES = (*REDIS, "huey-postgres")


@dataclass(frozen=True)
class Target:
    """Be `ratio` times as fast as the fastest of `peers`."""

    ratio: float
    peers: tuple[str, ...]
    required: bool = True


@dataclass(frozen=True)
class Row:
    title: str
    measure: str
    size: int | None  # None: enough to keep each system busy for a second.
    peers: tuple[str, ...]
    targets: tuple[Target, ...]
    unit: str = "jobs/s"
    database: str = "postgres"

    @property
    def systems(self) -> tuple[str, ...]:
        return (OURS, *self.peers)

    @property
    def lower_is_better(self) -> bool:
        return self.unit == "ms"


ROWS = {
    "drain": Row(
        "Drain no-op jobs, PostgreSQL",
        "drain",
        None,
        REDIS + POSTGRES,
        (Target(2, REDIS + POSTGRES),),
    ),
    "drain-sqlite": Row(
        "Drain no-op jobs, SQLite",
        "drain",
        None,
        ("huey-sqlite",),
        (Target(3, ("huey-sqlite",)),),
        database="sqlite",
    ),
    "bulk": Row(
        "Bulk dispatch",
        "bulk",
        50_000,
        ("pgqueuer", "procrastinate"),
        (Target(2, ("pgqueuer",)),),
    ),
    "single": Row(
        "Single dispatch, a commit each",
        "single",
        1_000,
        (*REDIS, *POSTGRES, "bare"),
        (Target(0.8, ("bare",)), Target(1, POSTGRES)),
    ),
    "latency": Row(
        "Dispatch to start, idle workers",
        "latency",
        40,
        REDIS + POSTGRES,
        (Target(1, POSTGRES),),
        unit="ms",
    ),
    "chain": Row(
        "One chain of 100",
        "chain",
        100,
        PIPELINES,
        (
            Target(2, ("celery",)),
            Target(2, ("huey-postgres",)),
            Target(1, ("huey-redis",), required=False),
        ),
        unit="steps/s",
    ),
    "batch": Row(
        "A batch of 2,000, dispatch to callback",
        "batch",
        2_000,
        PIPELINES,
        (Target(4, PIPELINES),),
    ),
    "batch-of-chains": Row(
        "A batch of 400 five-step chains, dispatch to callback",
        "batch_of_chains",
        400,
        PIPELINES,
        (Target(3, PIPELINES),),
    ),
}
