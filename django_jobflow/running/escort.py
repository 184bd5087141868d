"""Looks after a job or watch that runs in the caller's own process."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

from django.core.exceptions import SynchronousOnlyOperation
from django.db import Error, connections

from django_jobflow import db
from django_jobflow.conf import conf
from django_jobflow.db.clock import offset
from django_jobflow.definition.watcher import Watcher
from django_jobflow.engine import cancel, presence
from django_jobflow.engine.finish import finish
from django_jobflow.engine.presence import Presence
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.record import Record

logger = logging.getLogger("django_jobflow.worker")
REPORT_EVERY = 0.25  # seconds


class Escort:
    """Keeps the lease, stores reports and listens for a cancel, on a thread of its own.

    Work in an open transaction gets no thread: no other connection can see its rows.
    """

    def __init__(self, here: Presence) -> None:
        self.presence, self.label = here, here.label
        self._held: tuple[Record, str] | None = None
        self._watcher: Watcher | None = None
        self._stop = False
        self._cancels_seen = 0
        self._started_at = 0
        self._wake, self._done = threading.Event(), threading.Event()

    def hold(self, job: Record, claim_id: str) -> None:
        self._watcher, self._stop, self._cancels_seen = None, False, cancel.cancels_here()
        self._held, self._started_at = (job, claim_id), db.now()

    def new_watcher(self) -> Watcher:
        self._watcher = Watcher(self._wake.set, self._stop_requested)
        return self._watcher

    def limit_time(self, seconds: float) -> None:
        """Nothing can stop code in the caller's process."""

    def started_at(self) -> int:
        return self._started_at

    def committed(self) -> None:
        self._held = None

    def _stop_requested(self) -> bool:
        if self._held and self._cancels_seen != (cancels := cancel.cancels_here()):
            self._cancels_seen = cancels
            with suppress(Error, SynchronousOnlyOperation):
                self._stop = self._stop or bool(presence.check([], [self._held[0].id])[1])
        return self._stop

    @contextmanager
    def alongside(self, enabled: bool) -> Iterator[None]:
        thread = threading.Thread(target=self._keep_up, name="jobflow-escort", daemon=True)
        if enabled:
            thread.start()
        try:
            yield
        finally:
            self._done.set()
            self._wake.set()
            if enabled:
                thread.join()

    def _keep_up(self) -> None:
        beat_at = time.monotonic()
        while True:
            self._wake.wait(REPORT_EVERY)
            self._wake.clear()
            if self._done.is_set():
                break
            try:
                if time.monotonic() - beat_at > conf().LEASE / 10:
                    db.transact(self.presence.beat)
                    beat_at = time.monotonic()
                if self._exchange():
                    self._done.wait(REPORT_EVERY)
            except Error as error:
                logger.warning("Could not report to the database, and will try again: %s", error)
                connections.close_all()
        connections.close_all()

    def _exchange(self) -> bool:
        """Return whether there was anything to report."""
        held, watcher = self._held, self._watcher
        if not held or not watcher:
            return False
        job, claim_id = held
        standing, asked = presence.check([claim_id], [job.id])
        if watcher is not self._watcher:
            return False
        self._stop = bool(asked or not standing)
        if not watcher.has_news:
            return False
        outcome = Outcome(job, claim_id, Event.RUNNING, marked=True)
        outcome.report = watcher.collect(offset())
        try:
            db.transact(partial(finish, outcomes=[outcome], worker=self.label))
        except Error:
            watcher.has_news = True
            raise
        return True
