"""Pauses and resumes queues. What is already claimed still runs."""

from django_jobflow import db
from django_jobflow.definition.options import normalise
from django_jobflow.models import PausedQueue
from django_jobflow.rules import lanes


def pause(queue: str) -> None:
    paused = PausedQueue(normalise({"queue": queue})["queue"], db.now())
    db.session().objects(PausedQueue).bulk_create([paused], ignore_conflicts=True)


def resume(queue: str) -> bool:
    """Return False if the queue was not paused."""
    session = db.session()
    deleted, _ = session.objects(PausedQueue).filter(name=queue.strip()).delete()
    if deleted:
        session.notify(lanes.READY + queue.strip())
        session.flush()
    return bool(deleted)
