"""Runs jobs one at a time in the caller's process and transaction, through the same engine."""

import contextvars
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial

from django.db import Error, connections, transaction

from django_jobflow import db
from django_jobflow.db import Session, queries
from django_jobflow.engine import limits, rescue, timers
from django_jobflow.engine.claim import Request, claim
from django_jobflow.engine.finish import finish
from django_jobflow.engine.presence import Presence
from django_jobflow.errors import Fail
from django_jobflow.rules import lanes
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.record import Record
from django_jobflow.running import runner
from django_jobflow.running.context import Context
from django_jobflow.running.escort import Escort
from django_jobflow.running.verdict import verdict

MAX_SNOOZES = 100
_BROKE_TRANSACTION = (
    "The job caught a database error inside its caller's transaction, so its writes were rolled"
    " back. Put transaction.atomic() around the statement that may fail."
)


class Inline:
    def __init__(self, escort: Escort, own: bool) -> None:
        """Without transactions of its `own`, it protects the caller's with savepoints."""
        self.escort, self.own = escort, own
        self.raised: dict[str, BaseException] = {}  # by job id, from its latest try
        self._snoozes: Counter[str] = Counter()

    def run_next(self, lane: str) -> Outcome | None:
        """Run the first job of a lane. Return None if it is empty."""
        claim_id = db.new_key()
        if not (job := db.transact(partial(self._start, claim_id, lane), lean=self.own)):
            return None
        context = Context(job, claim_id, self.escort)
        outcome = _run_contained(context)
        if outcome.event is Event.SNOOZED:
            self._snoozes[job.id] += 1
            if self._snoozes[job.id] > MAX_SNOOZES:
                outcome = verdict(context, Fail(f"The job snoozed more than {MAX_SNOOZES} times."))
        if context.raised:
            self.raised[job.id] = context.raised
        if outcome.event is not Event.RECORDED:
            outcome.marked = True
            db.transact(
                partial(finish, outcomes=[outcome], worker=self.escort.label), lean=self.own
            )
        return outcome

    def _start(self, claim_id: str, lane: str, session: Session) -> Record | None:
        for job in claim(session, Request(claim_id, self.escort.presence.id, lane, 1)):
            self.escort.hold(job, claim_id)
            start = Outcome(job, claim_id, Event.RUNNING, self.escort.started_at())
            finish(session, [start], self.escort.label)
            return job
        return None

    def drain(
        self, queues: Collection[str] = (), through_delays: bool = False
    ) -> Iterator[Outcome]:
        """Run what is due in the queues, or in all of them, and whatever that releases."""
        while True:
            survey, now = queries.survey(db.session()), db.now()
            ready = [lane for lane in survey.lanes if not queues or lanes.queue_of(lane) in queues]
            upcoming = min(filter(None, (survey.timer_at, survey.slot_at)), default=None)
            if through_delays and upcoming and not ready:
                now = max(now, upcoming)
            if survey.timer_at is not None and survey.timer_at <= now:
                db.transact(partial(timers.promote, due_by=now))
            elif survey.slot_at is not None and survey.slot_at <= now:
                db.transact(partial(limits.admit, due_by=now))
            elif outcomes := [outcome for lane in ready if (outcome := self.run_next(lane))]:
                yield from outcomes
            else:
                return


@contextmanager
def inline(root_id: str | None = None) -> Iterator[Inline]:
    """`root_id` names a tree that only this caller may run, and that ends if the caller dies."""
    here = Presence(serves_queues=False, run_id=root_id)
    escort, own = Escort(here), db.session().own
    db.transact(here.join, lean=own)
    try:
        with escort.alongside(enabled=own):
            yield Inline(escort, own)
    except BaseException:
        with suppress(Error):  # The lease runs out in any case.
            db.transact(partial(rescue.dismiss, here.id, root_id, here.label))
        raise
    db.transact(here.leave, lean=own)


def _run_contained(context: Context) -> Outcome:
    """Keep a job's database error from dooming the caller's transactions.

    Without one, its writes stay even if it fails, as they would in a worker.
    """
    with ExitStack() as stack:
        open_ones = [c for c in connections.all(initialized_only=True) if c.in_atomic_block]
        for connection in open_ones:
            stack.enter_context(transaction.atomic(connection.alias))
        outcome = contextvars.copy_context().run(runner.run, context)
        broken = [c for c in open_ones if c.needs_rollback or not c.is_usable()]
        for connection in broken:
            connection.set_rollback(True)
    if broken and outcome.event is Event.RETURNED:
        return verdict(context, transaction.TransactionManagementError(_BROKE_TRANSACTION))
    return outcome
