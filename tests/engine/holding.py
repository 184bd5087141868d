"""Claims a job as a worker would, so that a test can act before its outcome is recorded."""

from dataclasses import dataclass
from functools import partial

from django_jobflow import db
from django_jobflow.engine.claim import Request, claim
from django_jobflow.engine.finish import finish
from django_jobflow.engine.shortcut import Shortcut
from django_jobflow.rules import lanes
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.record import Record


@dataclass
class Held:
    job: Record
    claim_id: str
    shortcut: Shortcut

    def __post_init__(self):
        self.shortcut.look_ahead(self.job)

    def step_on(self, **fields):
        """Succeed by the shortcut. Return the next step, or None if it was not taken."""
        fields = {"started_at": db.now(), "ended_at": db.now(), **fields}
        step = self.shortcut.take(Outcome(self.job, self.claim_id, Event.RETURNED, **fields))
        return step and Held(step, self.claim_id, self.shortcut)

    def finish(self, event=Event.RETURNED, **fields):
        """Return whether the outcome counted."""
        outcome = Outcome(self.job, self.claim_id, event, db.now(), **fields)
        return bool(db.transact(partial(finish, outcomes=[outcome], worker="test")))


def hold():
    request = Request(db.new_key(), db.new_key(), lanes.READY + "default", 1)
    [job] = db.transact(partial(claim, request=request))
    return Held(job, request.claim_id, Shortcut("test"))
