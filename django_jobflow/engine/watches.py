"""Creates and starts watches. From then on, a watch is recorded like any claimed job."""

from django_jobflow import db
from django_jobflow.db import Session, queries
from django_jobflow.engine import events
from django_jobflow.engine.presence import Presence
from django_jobflow.engine.settle import changing
from django_jobflow.errors import InvalidAction, Terminated
from django_jobflow.rules import flags
from django_jobflow.rules.columns import Columns
from django_jobflow.rules.names import CANCELLED, FAILED, WAITING, WATCH
from django_jobflow.rules.record import Record
from django_jobflow.rules.text import clean


def create(name: str, owner_key: str | None, cancellable: bool) -> Record:
    watch = Record(db.new_key(), WATCH, name=clean(name, 200), owner_key=owner_key)
    watch.flags, watch.created_at = (not cancellable) * flags.NOT_CANCELLABLE, db.now()
    db.transact(lambda session: queries.insert_nodes(session, Columns.of([watch])), lean=True)
    events.dispatched([watch.id], [watch.name])
    return watch


def begin(watch_id: str, claim_id: str, here: Presence, session: Session) -> Record:
    """A failed watch may begin again, so that it follows the retries of another queue."""
    with changing(session) as flow:
        watch = flow.tree.lock_around(watch_id)
        if watch.kind != WATCH:
            raise InvalidAction(
                f"reporting() needs a run from Watch.objects.start(), and this is a {watch.kind}."
                " A job reports through self.watcher."
            )
        if watch.status == CANCELLED:
            raise Terminated("The watch was cancelled before its work began.")
        if watch.status not in (WAITING, FAILED):
            raise InvalidAction(f"The watch is already {watch.status}. Start a new one.")
        if watch.error_type:
            watch.error, watch.error_type = "", None
        watch.report = watch.finished_at = watch.failed_at = None
        watch.worker = here.label
        flow.begin(watch, flow.tree.now)
        here.join(session)
        session.insert_claim(claim_id, here.id, [watch_id])
    return watch
