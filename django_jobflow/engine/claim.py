"""Takes a group of jobs out of a lane, into a worker's hands."""

from typing import NamedTuple

from django_jobflow.db import Session, queries
from django_jobflow.rules.record import Record


class Request(NamedTuple):
    claim_id: str
    worker_id: str
    lane: str
    limit: int
    has_threads: bool = False  # The process runs other jobs at the same time.


def claim(session: Session, request: Request, is_last: bool = False) -> list[Record]:
    """With `is_last`, the transaction may be committed in the same round trip."""
    claim_id, worker_id, lane, limit, _ = request
    return queries.take(session, claim_id, worker_id, lane, limit, is_last)
