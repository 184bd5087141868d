"""A clerk's outcomes on their way to the database. They wait here for as long as it is away."""

import logging
from collections import Counter
from collections.abc import Callable
from functools import partial

from django.db import Error

from django_jobflow import db
from django_jobflow.db import queries
from django_jobflow.engine.claim import Request
from django_jobflow.engine.exchange import Exchanged, exchange, follow_up
from django_jobflow.engine.shortcut import Shortcut
from django_jobflow.errors import EncodingError
from django_jobflow.rules.names import SUCCEEDED
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.record import Record
from django_jobflow.rules.text import describe
from django_jobflow.worker.board import Board

logger = logging.getLogger("django_jobflow.worker")
_TOGETHER = 50  # outcomes; with more, the locks on their trees are released before a claim
_TRIES = 3


def _nothing(fresh: set[str]) -> None:
    return None


class Books:
    def __init__(self, board: Board, label: str) -> None:
        self.board, self.label = board, label
        self.outbox: dict[str, Outcome] = {}  # the latest for each job
        self.shortcut = Shortcut(label)
        self._failures = 0

    def add(self, outcomes: list[Outcome]) -> None:
        if done := [o.job.queue for o in outcomes if o.event is Event.RECORDED]:
            self.board.count_ended(Counter((queue, SUCCEEDED) for queue in done))
            for outcome in outcomes:
                self.outbox.pop(outcome.job.id, None)
            outcomes = [outcome for outcome in outcomes if outcome.event is not Event.RECORDED]
        self.outbox.update({outcome.job.id: outcome for outcome in outcomes})

    def step_on(self) -> tuple[str, Record] | None:
        """Record a lone success by the shortcut. Return its claim, and the next step."""
        if len(self.outbox) != 1:
            return None
        [outcome] = self.outbox.values()
        if not (step := self.shortcut.take(outcome)):
            return None
        self.outbox = {}
        self.board.count_ended({(outcome.job.queue, SUCCEEDED): 1})
        return outcome.claim_id, step

    def post(self, ask: Callable[[set[str]], Request | None]) -> Exchanged:
        """Record the outbox, and claim what `ask` asks for."""
        self.shortcut.forget()
        db.connection().ensure_connection()
        if self._failures >= _TRIES:
            self._post_singly()
        try:
            if len(self.outbox) > _TOGETHER:
                self.board.offer(self._exchange(list(self.outbox.values()), _nothing).lanes)
            exchanged = self._exchange(list(self.outbox.values()), ask)
        except Exception as error:
            if not (isinstance(error, Error) and db.session().is_conflict(error)):
                self._failures += 1
            raise
        self._failures = 0
        return follow_up(exchanged, self.label)

    def _exchange(
        self, outcomes: list[Outcome], ask: Callable[[set[str]], Request | None]
    ) -> Exchanged:
        exchanged = db.transact(partial(exchange, outcomes, self.label, ask), lean=True)
        if len(outcomes) == len(self.outbox):
            self.outbox = {}
        else:
            for outcome in outcomes:
                del self.outbox[outcome.job.id]
        self.board.count_ended(exchanged.statuses)
        return exchanged

    def _post_singly(self) -> None:
        """Keep one outcome that the database refuses from holding up the rest."""
        for outcome in list(self.outbox.values()):
            # Behind a pooler, connecting works in an outage. Its end must not look like a refusal.
            db.transact(partial(queries.lock_claims, ids=[outcome.claim_id]))
            try:
                self._exchange([outcome], _nothing)
            except Exception as error:
                payload = outcome.result or outcome.continuation or outcome.additions
                if not payload:
                    raise
                logger.exception("What %s returned could not be stored.", outcome.job.name)
                db.connection().close()
                refusal = EncodingError(f"The database refused what the job returned: {error}")
                failure = Outcome(outcome.job, outcome.claim_id, Event.RAISED, outcome.started_at)
                failure.error = describe(refusal)
                self._exchange([failure], _nothing)
