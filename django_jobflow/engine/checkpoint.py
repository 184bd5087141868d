"""Stores the arguments for a job's later tries, on the job's own connection."""

from django_jobflow import db
from django_jobflow.db import Session
from django_jobflow.errors import WorkerLost
from django_jobflow.models import Checkpoint, Claim, Node


def save(job_id: str, claim_id: str, args: str) -> None:
    def write(session: Session) -> None:
        checkpoints = session.objects(Checkpoint)
        if not checkpoints.filter(pk=job_id).update(args=args):
            checkpoints.create(node_id=job_id, args=args)
        # The claim is read and not locked: a job's transaction must not hold up its own rescue.
        if not session.objects(Claim).filter(pk=claim_id, jobs__contains=job_id).exists():
            raise WorkerLost("Another worker has taken this job over, so it may not checkpoint.")

    db.transact(write)


def latest(job_id: str) -> str | None:
    return db.session().objects(Checkpoint).filter(pk=job_id).values_list("args", flat=True).first()


def dispatched(job_id: str) -> str:
    return db.session().objects(Node).values_list("args", flat=True).get(pk=job_id) or "{}"


def arguments(job_id: str) -> str:
    """The arguments that the job's next try would start from."""
    return latest(job_id) or dispatched(job_id)
