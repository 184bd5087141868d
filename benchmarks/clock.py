"""How work is measured from outside: each job appends the clock to one shared file."""

import functools
import os
import struct
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

RECORD = struct.Struct("dii")

# On Linux and macOS all processes share this clock.
now = time.monotonic


class Tick(NamedTuple):
    at: float
    pid: int
    tag: int


@functools.cache
def _descriptor() -> int:
    return os.open(os.environ["BENCH_CLOCK"], os.O_WRONLY | os.O_APPEND)


def tick(tag: int = 0) -> None:
    os.write(_descriptor(), RECORD.pack(now(), os.getpid(), tag))


def count() -> int:
    return os.fstat(_descriptor()).st_size // RECORD.size


def reset() -> None:
    os.ftruncate(_descriptor(), 0)


def read() -> list[Tick]:
    records = Path(os.environ["BENCH_CLOCK"]).read_bytes()
    return sorted(map(Tick._make, RECORD.iter_unpack(records)))


def wait_for(expected: int, check: Callable[[], None]) -> list[Tick]:
    """Wait for exactly that many ticks. `check` raises if they can no longer come."""
    while count() < expected:
        check()
        time.sleep(0.02)
    ticks = read()
    if len(ticks) != expected:
        raise RuntimeError(f"{len(ticks)} jobs ran, but {expected} were dispatched")
    return ticks


def after_start_up(ticks: list[Tick]) -> tuple[int, float]:
    """Return the jobs and seconds of a drain, from when its last process joined in.

    A process that gets no job in the first half was starved, not starting, and moves nothing.
    """
    joined: dict[int, int] = {}
    for index, each in enumerate(ticks[: len(ticks) // 2]):
        joined.setdefault(each.pid, index)
    first = max(joined.values())
    return len(ticks) - 1 - first, ticks[-1].at - ticks[first].at
