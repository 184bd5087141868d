"""Keeps this worker's lease, and takes over from workers that have lost theirs."""

import math
import threading
import time
from collections.abc import Callable

from django_jobflow import db
from django_jobflow.conf import conf
from django_jobflow.db.connections import connect_directly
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
        # After an outage the others wait half a lease, so no stale connection may last as long.
        connect_directly(timeout=self._lease / 5)
        self._repeat("renew the worker's lease", self.beat)

    def watch_others(self) -> None:
        """Has a thread of its own, because a rescue may wait long for the lock on a run."""
        self._repeat("take over lost jobs", self._rescue)

    def _repeat(self, purpose: str, work: Callable[[], None]) -> None:
        patience = Patience(purpose)
        pause = 0.0
        while not self.stopped.wait(pause):
            with patience:
                work()
            pause = min(patience.left or math.inf, self._lease / 10)

    def beat(self) -> None:
        began = time.monotonic()
        db.transact(self.presence.beat)
        if not self.is_fresh:
            # What kept this worker from beating may have kept the others too. Give them time.
            self._may_judge_at = time.monotonic() + self._lease / 2
        self._beat_at = began

    def _rescue(self) -> None:
        suspects = rescue.presumed_dead(db.session().objects(Worker))
        if suspects and self.is_fresh and time.monotonic() >= self._may_judge_at:
            for worker in suspects:
                rescue.give_up(worker)
            self.board.look_again.set()
            suspects = []
        rescue.release_strays(self.presence.id, self.board.claims)
        self.has_suspects = bool(suspects)
