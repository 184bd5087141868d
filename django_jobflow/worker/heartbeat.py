"""Keeps this worker's lease, and takes over from workers that have lost theirs."""

import threading
import time

from django_jobflow import db
from django_jobflow.conf import conf
from django_jobflow.engine import rescue
from django_jobflow.engine.presence import Presence
from django_jobflow.models import Worker
from django_jobflow.worker.board import Board
from django_jobflow.worker.patience import Patience


class Heartbeat:
    def __init__(self, presence: Presence, board: Board) -> None:
        self.presence, self.board = presence, board
        self.stopped = threading.Event()
        self.has_suspects = True  # Until the first look, there may be jobs to take over.
        self._lease = conf().LEASE
        self._beat_at = time.monotonic()
        self._may_judge_at = self._beat_at + self._lease / 4

    @property
    def is_fresh(self) -> bool:
        """If not, others may have given this worker up, and would take what it claims."""
        return time.monotonic() - self._beat_at < self._lease / 2

    def run(self) -> None:
        patience = Patience("renew the worker's lease")
        pause = 0.0
        while not self.stopped.wait(pause):
            with patience:
                self.beat()
                self._rescue()
            pause = patience.left or self._lease / 10

    def beat(self) -> None:
        began = time.monotonic()
        db.transact(self.presence.beat)
        if not self.is_fresh:
            # What kept this worker from beating may have kept the others too. Give them time.
            self._may_judge_at = time.monotonic() + self._lease / 2
        self._beat_at = began

    def _rescue(self) -> None:
        suspects = rescue.overdue(db.session().objects(Worker))
        if suspects and self.is_fresh and time.monotonic() >= self._may_judge_at:
            for worker in suspects:
                rescue.give_up(worker)
            self.board.look_again.set()
            suspects = []
        rescue.release_strays(self.presence.id, self.board.claims)
        self.has_suspects = bool(suspects)
