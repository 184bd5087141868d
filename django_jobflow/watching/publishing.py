"""Carries changes from the engine to the publishers, on one thread for the whole process."""

import atexit
import logging
import os
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.db import connections
from django.dispatch import receiver

from django_jobflow.engine import events
from django_jobflow.watching import publishers
from django_jobflow.watching.publishers import Changes, Entry, Publisher

logger = logging.getLogger("django_jobflow.watching")
MAX_PENDING = 10_000  # ids
SHORTEST_REST = 0.02  # seconds between two rounds
REST_FACTOR = 9  # times a round's processor time, which leaves nine tenths to the jobs
EXIT_WAIT = 2.0  # seconds

_loading = threading.RLock()  # A fork in the middle of an import leaves that module locked.


class Courier:
    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._lock = threading.Lock()
        self._newer: set[str] = set()
        self._older: set[str] = set()
        self._complete = True
        self._failing: set[int] = set()
        self._wake, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="jobflow-publisher", daemon=True)

    def add(self, ids: Iterable[str]) -> None:
        with self._lock:
            if len(self._newer) >= MAX_PENDING // 2:
                self._complete = self._complete and not self._older
                self._older, self._newer = self._newer, set()
            self._newer.update(ids)
            if self._thread.ident is None:
                self._thread.start()
        self._wake.set()

    def close(self) -> None:
        self._closing.set()
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join(EXIT_WAIT)

    def _take(self) -> Changes:
        with self._lock:
            changes = Changes(self._older | self._newer, self._complete)
            self._older, self._newer, self._complete = set(), set(), True
        return changes

    def _run(self) -> None:
        loaded = self._load()
        closing = False
        while not closing:
            if not self._wake.wait(1):
                connections.close_all()
                self._wake.wait()
            self._wake.clear()
            closing, began = self._closing.is_set(), time.thread_time()
            if (changes := self._take()).keys:
                for publisher in loaded:
                    self._publish(publisher, changes)
            self._closing.wait(max(SHORTEST_REST, (time.thread_time() - began) * REST_FACTOR))
        for publisher in loaded:
            with suppress(Exception):
                publisher.close()
        connections.close_all()

    def _load(self) -> list[Publisher]:
        loaded = []
        for entry in self._entries:
            try:
                with _loading:
                    loaded.append(publishers.make(entry))
            except Exception:
                logger.exception("The publisher %r cannot be used.", entry)
        return loaded

    def _publish(self, publisher: Publisher, changes: Changes) -> None:
        try:
            publisher.publish(changes)
        except Exception:
            if id(publisher) not in self._failing:
                message = "%s failed. Jobs go on, and it is not logged again until it has worked."
                logger.warning(message, type(publisher).__name__, exc_info=True)
            self._failing.add(id(publisher))
            connections.close_all()
        else:
            self._failing.discard(id(publisher))


_courier = Courier(())


def _on_change(ids: list[str], **kwargs: Any) -> None:
    _courier.add(ids)


def start() -> None:
    """Follow the settings. The thread itself starts with the first change."""
    global _courier
    try:
        entries = publishers.configured()
    except ImproperlyConfigured:  # A system check reports it.
        entries = ()
    _courier = Courier(entries)
    (events.changed.connect if entries else events.changed.disconnect)(_on_change)


@atexit.register
def finish() -> None:
    """Publish what is pending, briefly, and end the thread."""
    _courier.close()


@receiver(setting_changed)
def _restart(setting: str, **kwargs: Any) -> None:
    if setting in ("JOBFLOW", "CHANNEL_LAYERS"):
        finish()
        start()


def _after_fork() -> None:
    global _courier
    _loading.release()
    _courier = Courier(_courier._entries)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_after_fork
    )
