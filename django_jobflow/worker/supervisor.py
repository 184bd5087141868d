"""Starts a worker's threads, enforces timeouts, and shuts everything down in order."""

import contextlib
import math
import threading
import time
from collections.abc import Callable

from django.db import Error

from django_jobflow import db
from django_jobflow.db.connections import close_pools
from django_jobflow.engine.presence import Presence
from django_jobflow.worker.board import Board
from django_jobflow.worker.chores import Chores
from django_jobflow.worker.clerk import Clerk
from django_jobflow.worker.config import Config
from django_jobflow.worker.heartbeat import Heartbeat
from django_jobflow.worker.patience import Patience, start_thread
from django_jobflow.worker.scout import Scout

_LAST_WORDS = 10  # seconds to record a hand-back, after which the lease must do it
_FAILED_STARTS = 3


class Supervisor:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.board = Board(config.queues)
        self.presence = Presence(
            queues=",".join(config.queues), processes=config.processes, threads=config.threads
        )
        self.problem: str | None = None  # why it had to stop
        self.running = threading.Lock()
        self._heartbeat = Heartbeat(self.presence, self.board)
        self._scout = Scout(self.board)
        self._chores = Chores(self.board, schedules=not config.until_empty)
        self._clerks = [
            Clerk(config, self.board, self._heartbeat, spare)
            for spare in ((False, True) if config.threads > 1 else (False,))
            for _ in range(config.processes)
        ]
        self._hand_back_at = math.inf
        self._was_ready = False
        self._quiet: tuple[list[int], int] | None = None

    @property
    def state(self) -> str:
        if self._hand_back_at < math.inf:
            return "stopping"
        self._was_ready = self._was_ready or all(c.spare or c.crew.is_ready for c in self._clerks)
        return "ready" if self._was_ready else "starting"

    def stop(self, now: bool = False) -> None:
        """The first call lets jobs finish within the grace period. Safe in a signal handler."""
        grace = 0 if now or self._hand_back_at < math.inf else self.config.grace
        self._hand_back_at = min(self._hand_back_at, time.monotonic() + grace)
        for clerk in self._clerks:
            clerk.stopping = True
            clerk.bell.ring()

    def run(self, on_turn: Callable[[], None]) -> None:
        with self.running:
            self._join()
            self._serve(on_turn)

    def _join(self) -> None:
        patience = Patience("register the worker")
        while self.state != "stopping":
            with patience:
                db.session().prepare_worker()
                self._heartbeat.beat()
                return
            time.sleep(patience.left)

    def _serve(self, on_turn: Callable[[], None]) -> None:
        can_listen = db.session().can_listen
        close_pools()
        heartbeat = self._start("heartbeat", self._heartbeat.run)
        clerks = [self._start("clerk", clerk.run) for clerk in self._clerks]
        others = [self._start("scout", self._scout.poll), self._start("chores", self._chores.run)]
        others.append(self._start("rescue", self._heartbeat.watch_others))
        if can_listen and not self.config.until_empty:
            self._start("listener", self._scout.listen)
        try:
            self._watch(clerks, on_turn)
        finally:
            self.stop(now=True)
            for clerk in self._clerks:
                clerk.crew.abandon()
            for part in self._heartbeat, self._scout, self._chores:
                part.stopped.set()
            self.board.look_again.set()
            for thread in heartbeat, *others:
                thread.join(2)
            if all(clerk.is_idle for clerk in self._clerks):
                self._start("farewell", self._leave).join(5)

    def _start(self, name: str, work: Callable[[], None]) -> threading.Thread:
        return start_thread(name, work, lambda: self._give_up(f"Its {name} thread crashed."))

    def _give_up(self, problem: str) -> None:
        self.problem = problem
        self.stop(now=True)

    def _leave(self) -> None:
        with contextlib.suppress(Error):
            db.transact(self.presence.leave)

    def _watch(self, clerks: list[threading.Thread], on_turn: Callable[[], None]) -> None:
        crews = [clerk.crew for clerk in self._clerks]
        while alive := [thread for thread in clerks if thread.is_alive()]:
            is_busy = self.config.until_empty or self.state == "starting"
            alive[0].join(0.02 if is_busy else 0.1)
            for crew in crews:
                crew.enforce_timeouts()
            if any(crew.failed_starts >= _FAILED_STARTS for crew in crews):
                self._give_up("Its job processes die as they start.")
            if self.config.until_empty and self.state != "stopping" and self._is_empty():
                self.stop()
            if time.monotonic() >= self._hand_back_at:
                for crew in crews:
                    crew.hand_back()
            if time.monotonic() >= self._hand_back_at + _LAST_WORDS:
                self.problem = (
                    "It could not record its last jobs, so other workers will rerun them."
                )
                return
            on_turn()

    def _is_empty(self) -> bool:
        """True once the clerks have been idle through a whole look by the scout."""
        busy = self.board.has_work() or self._heartbeat.has_suspects
        if busy or not all(clerk.is_idle for clerk in self._clerks):
            self._quiet = None
            return False
        claims = [clerk.claims_made for clerk in self._clerks]
        if not self._quiet or self._quiet[0] != claims:
            self._quiet = claims, self._scout.looks
        self.board.look_again.set()
        return self._scout.looks >= self._quiet[1] + 2 and not self.board.has_work()
