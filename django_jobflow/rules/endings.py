"""What one node's ending means for its parent and its callbacks."""

from django_jobflow.rules import flags
from django_jobflow.rules.names import (
    CANCELLED,
    CATCH,
    EXPIRED,
    FAILED,
    FINAL,
    FINALLY,
    SKIPPED,
    SUCCEEDED,
    THEN,
    UNDO,
)
from django_jobflow.rules.record import Record

_HALTS = {FAILED: FAILED, EXPIRED: FAILED, CANCELLED: CANCELLED}
_FIRES_ON = {
    THEN: {SUCCEEDED},
    CATCH: {FAILED, EXPIRED},
    FINALLY: FINAL - {SKIPPED},
    UNDO: {FAILED, CANCELLED},
}


def halt_after(parent: Record, child_status: str) -> str | None:
    """The status that a step's ending newly commits its parent to. The first one stands."""
    if parent.halt or parent.flags & flags.ALLOWS_FAILURES:
        return None
    return _HALTS.get(child_status)


def fires(role: str, status: str | None) -> bool:
    """Whether a callback runs when its node ends with `status`."""
    return status in _FIRES_ON[role]


def needs_undo(job: Record) -> bool:
    if not job.flags & flags.HAS_COMPENSATE or job.flags & flags.UNDONE:
        return False
    return job.status == SUCCEEDED or bool(job.flags & (flags.UNCERTAIN | flags.CONTINUED))
