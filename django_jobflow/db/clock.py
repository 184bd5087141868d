"""The database's clock, which every host agrees on, read without a query each time."""

from math import inf
from time import perf_counter_ns

from django_jobflow.db.access import session
from django_jobflow.rules.record import SECOND

_READ_EVERY = 30 * SECOND
_offset = 0
_read_at: float | None = None


def ticks() -> int:
    """Microseconds on a steady clock that all processes of this host share."""
    return perf_counter_ns() // 1000


def offset(may_query: bool = True) -> int:
    """What to add to `ticks()` to get the database's time."""
    global _offset, _read_at
    if may_query and (_read_at is None or ticks() - _read_at > _READ_EVERY):
        current = session()
        current.connection.ensure_connection()
        before = ticks()
        reading = current.read_clock()
        after = _read_at = ticks()
        # A change within the reading's own error is ignored, or time would jitter backwards.
        if not reading - after - 2000 <= _offset <= reading - before + 2000:
            _offset = reading - after
    return _offset


def adopt(known_offset: int) -> None:
    """Take the offset from another process of this host, and leave it to that one to renew."""
    global _offset, _read_at
    _offset, _read_at = known_offset, inf


def now() -> int:
    return offset() + ticks()
