"""Finds work for the clerks. Polling is the truth; a notification only makes it sooner."""

import threading

from django_jobflow import db
from django_jobflow.conf import conf
from django_jobflow.db import queries
from django_jobflow.engine import limits, timers
from django_jobflow.rules.record import SECOND
from django_jobflow.worker.board import Board
from django_jobflow.worker.patience import Patience


class Scout:
    def __init__(self, board: Board) -> None:
        self.board = board
        self.stopped = threading.Event()
        self.looks = 0  # that found no timer or slot due

    def poll(self) -> None:
        patience = Patience("look for jobs")
        while not self.stopped.is_set():
            self.board.look_again.clear()
            pause = 0.0
            with patience:
                pause = self._look()
            if patience.left:
                self.stopped.wait(patience.left)
            else:
                self.board.look_again.wait(pause)

    def _look(self) -> float:
        """Return the seconds until the next look."""
        survey, now = queries.survey(db.session()), db.now()
        self.board.offer(survey.lanes)
        pause = conf().POLL_INTERVAL
        is_settled = True
        for due_at, move in (survey.timer_at, timers.promote), (survey.slot_at, limits.admit):
            if due_at is not None and due_at <= now:
                moved = db.transact(move, lean=True)
                self.board.offer(moved)
                # If nothing moved, another worker may have the rows locked.
                pause, is_settled = min(pause, 0 if moved else 0.01), False
            elif due_at is not None:
                pause = min(pause, (due_at - now) / SECOND)
        self.looks += is_settled
        return pause

    def listen(self) -> None:
        patience = Patience("listen for jobs")
        while not self.stopped.wait(patience.left):
            with patience:
                session = db.session()
                while not self.stopped.is_set():
                    self.board.offer(session.listen(timeout=1))
