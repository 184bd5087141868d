"""What some worker must do now and then. All of them do, so there is no leader to lose."""

import threading
import time
from collections import Counter
from collections.abc import Iterator

from django_jobflow import db
from django_jobflow.conf import conf
from django_jobflow.engine import prune
from django_jobflow.engine.schedules import Scheduler
from django_jobflow.models import Tally
from django_jobflow.rules.names import SUCCEEDED
from django_jobflow.worker.board import Board
from django_jobflow.worker.patience import Patience

_TALLY_EVERY = 5  # seconds
_TIDY_AFTER = 20_000  # jobs


class Chores:
    def __init__(self, board: Board, schedules: bool) -> None:
        self.board = board
        self.stopped = threading.Event()
        self._scheduler = Scheduler() if schedules else None
        self._tallied: Counter[tuple[str, str]] = Counter()
        self._tidied = 0
        self._tally_at = self._prune_at = self._prune_tallies_at = 0.0
        self._pruning: Iterator[int] | None = None

    def run(self) -> None:
        patience = Patience("do the worker's chores")
        while not self.stopped.wait(patience.left or (0.02 if self._pruning else 0.25)):
            with patience:
                if self._scheduler:
                    self._scheduler.tick()
                if time.monotonic() >= self._tally_at:
                    self._tally()
                self._tidy()
                self._prune()
        with patience:
            self._tally()

    def _tally(self) -> None:
        ended, now = self.board.ended(), time.monotonic()
        tallies = [
            Tally(at=db.now(), queue=queue, succeeded=count)
            for (queue, status), count in (ended - self._tallied).items()
            if status == SUCCEEDED
        ]
        if tallies:
            db.transact(lambda session: session.objects(Tally).bulk_create(tallies))
            if now >= self._prune_tallies_at:
                self._prune_tallies_at = now + 3600
                prune.prune_tallies()
        self._tallied, self._tally_at = ended, now + _TALLY_EVERY

    def _tidy(self) -> None:
        if (total := self.board.ended().total()) - self._tidied > _TIDY_AFTER:
            self._tidied = total
            db.session().tidy()

    def _prune(self) -> None:
        """One chunk a turn, so that schedules are not kept waiting."""
        if (keep_for := conf().KEEP_FOR) is None:
            return
        if not self._pruning and time.monotonic() >= self._prune_at:
            self._pruning = prune.prune(keep_for)
        if self._pruning and next(self._pruning, None) is None:
            self._pruning = None
            self._prune_at = time.monotonic() + min(300, max(1, keep_for / 2))
