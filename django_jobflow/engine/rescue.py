"""Takes back the jobs of workers that are gone. Any worker may do it, or several at once."""

import logging
import socket
from collections.abc import Collection, Iterable
from functools import partial
from uuid import UUID

import psutil

from django_jobflow import db
from django_jobflow.db import Session, queries
from django_jobflow.engine.cancel import cancel
from django_jobflow.engine.finish import finish
from django_jobflow.models import Claim, Ticket, Worker
from django_jobflow.models.fields import to_micros
from django_jobflow.rules import lanes
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.record import SECOND

logger = logging.getLogger("django_jobflow.worker")


def overdue(workers: Iterable[Worker]) -> list[Worker]:
    now = db.now()
    return [worker for worker in workers if now - to_micros(worker.beat_at) > worker.lease * SECOND]


def presumed_dead(workers: Iterable[Worker]) -> list[Worker]:
    """With one writer and no queue for it, a live process may be kept from beating for long."""
    one_writer = db.session().one_writer
    return [worker for worker in overdue(workers) if not (one_writer and _runs_here(worker))]


def _runs_here(worker: Worker) -> bool:
    if worker.host != socket.gethostname():
        return False
    try:
        process = psutil.Process(worker.pid)
        is_same = process.create_time() * SECOND <= to_micros(worker.started_at)  # Pids recur.
        return is_same and process.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False


def give_up(worker: Worker) -> None:
    """Declare a worker dead, unless its heart has beaten since it was read."""

    def delete(session: Session) -> None:
        if not session.objects(Worker).filter(pk=worker.pk, beat_at=worker.beat_at).delete()[0]:
            return
        logger.warning("Worker %s stopped responding. Taking over its jobs.", worker)
        run_id = db.key(worker.run_id) if worker.run_id else None
        dismiss(db.key(worker.pk), run_id, str(worker), session)

    db.transact(delete)


def dismiss(worker_id: str, run_id: str | None, label: str, session: Session) -> None:
    session.objects(Worker).filter(pk=worker_id).delete()
    claims = session.objects(Claim).filter(worker_id=worker_id).order_by("pk")
    for claim_id in claims.values_list("pk", flat=True):
        release(db.key(claim_id), Event.LOST, label, session)
    if run_id:
        _abandon(session, run_id)


def expire(run_id: UUID) -> bool:
    """Give up the process behind a watch or dispatch_sync(), if it is dead. Return whether so."""
    workers = presumed_dead(db.session().objects(Worker).filter(run_id=run_id))
    for worker in workers:
        give_up(worker)
    return bool(workers)


def release(claim_id: str, event: Event, worker: str | None, session: Session) -> None:
    """Record `event` for every job that a claim still lists."""
    held = queries.lock_claims(session, [claim_id])[0].get(claim_id, set())
    outcomes = [
        Outcome(job, claim_id, event, marked=True)
        for page in queries.pages(sorted(held))
        for job in queries.load(session, page)
    ]
    if outcomes:
        finish(session, outcomes, worker)


def release_strays(own_id: str, own_claims: Collection[str]) -> None:
    """Release claims that nobody is working on.

    Those of a worker with no row were made just as it was given up. Those of this worker that it
    does not know of were committed as its connection broke.
    """
    session = db.session()
    claims = list(session.objects(Claim).values_list("pk", "worker_id"))
    if not claims:
        return
    workers = set(map(db.key, session.objects(Worker).values_list("pk", flat=True)))
    for claim_id, worker_id in ((db.key(claim), db.key(worker)) for claim, worker in claims):
        if worker_id not in workers:
            db.transact(partial(release, claim_id, Event.LOST, None))
        elif worker_id == own_id and claim_id not in own_claims:
            db.transact(partial(release, claim_id, Event.UNSTARTED, None))


def _abandon(session: Session, root_id: str) -> None:
    """End what is left of a dispatch_sync() whose caller is gone, since no worker may run it."""
    waiting = session.objects(Ticket).filter(lane=lanes.SYNC + root_id)
    if waiting.exists():
        cancel(root_id)
    while ids := list(waiting.values_list("pk", flat=True)):  # The callbacks that this releases.
        for node_id in ids:
            cancel(db.key(node_id))
