"""What a worker is told on its command line, and the time scales that it works to."""

from dataclasses import dataclass
from typing import Final

# In microseconds
GROUP_TIME: Final = 10_000  # A group is sized to run for this long.
START_WITHIN: Final = 50_000  # What has not started by then goes back to the queue.
TICK: Final = 15_000  # Starts, ends and reports are written this often.
CHECK_EVERY: Final = 250_000  # for stop requests; and the least time between one job's reports
STALE_GRACE: Final = 2_000_000  # for a job to stop once another worker has taken it over

MAX_GROUP: Final = 2_000


@dataclass(frozen=True)
class Config:
    queues: tuple[str, ...] = ()  # all, if empty
    processes: int = 1
    threads: int = 1
    grace: float = 25.0
    max_jobs: int | None = None
    max_memory: int | None = None  # megabytes
    until_empty: bool = False
