"""Pauses and resumes queues. What is already claimed still runs."""

from django_jobflow import db
from django_jobflow.definition.options import queue_name
from django_jobflow.models import PausedQueue
from django_jobflow.rules import lanes


def pause(queue: str) -> None:
    paused = PausedQueue(queue_name(queue), db.now())
    db.session().objects(PausedQueue).bulk_create([paused], ignore_conflicts=True)


def resume(queue: str) -> bool:
    """Return False if the queue was not paused."""
    name, session = queue_name(queue), db.session()
    deleted, _ = session.objects(PausedQueue).filter(name=name).delete()
    if deleted:
        session.notify(lanes.READY + name)
        session.flush()
    return bool(deleted)
