"""Holds a unique job's key for as long as the job is unfinished."""

from collections.abc import Sequence

from django_jobflow import db
from django_jobflow.db import Session, queries
from django_jobflow.models import UniqueKey
from django_jobflow.rules.record import Record, read_spec


def holder(session: Session, digest: str) -> str | None:
    keys = session.objects(UniqueKey).filter(digest=digest)
    if session.latest:
        keys = keys.select_for_update()
    found = keys.values_list("node_id", flat=True).first()
    return db.key(found) if found else None


def take(session: Session, digest: str, node_id: str) -> str | None:
    """Give the key to a job. If another job has it, return that one's id."""
    while True:
        session.objects(UniqueKey).bulk_create([UniqueKey(digest, node_id)], ignore_conflicts=True)
        if found := holder(session, digest):  # The twin may have ended between the two statements.
            return None if found == node_id else found


def free(session: Session, jobs: Sequence[Record]) -> None:
    for page in queries.pages(jobs):
        queries.free_keys(session, [read_spec(job.spec).unique_key for job in page])
