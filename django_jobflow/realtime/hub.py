"""Reads the database for all the sockets of a process, on one thread that lives while they do."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db import connections, reset_queries

from django_jobflow.models import Node
from django_jobflow.realtime import signin
from django_jobflow.realtime.listener import Listener
from django_jobflow.realtime.subscription import Subscription, encode
from django_jobflow.watching import access
from django_jobflow.watching.abandoned import end_abandoned
from django_jobflow.watching.nodes import among, nodes
from django_jobflow.watching.snapshot import snapshots

logger = logging.getLogger("django_jobflow.watching")

# In seconds
POLL_EVERY = 0.2
REREAD_EVERY = 1.0  # While pushes arrive. Also how often dead processes are looked for.
RECHECK_EVERY = 20.0  # sign-ins, tokens and the policy
SHORTEST_REST = 0.01


class Hub:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._watched: dict[UUID, set[Subscription]] = {}
        self._new: set[Subscription] = set()
        self._pushed: set[UUID] = set()
        self._running = False

    def add(self, subscription: Subscription) -> None:
        with self._lock:
            self._watched.setdefault(subscription.run_id, set()).add(subscription)
            self._new.add(subscription)
            if not self._running:
                threading.Thread(target=self._run, name="jobflow-hub", daemon=True).start()
                self._running = True
        self._wake.set()

    def remove(self, subscription: Subscription) -> None:
        with self._lock:
            self._new.discard(subscription)
            others = self._watched.get(subscription.run_id, set())
            others.discard(subscription)
            if not others:
                self._watched.pop(subscription.run_id, None)
            if not self._watched:
                self._wake.set()

    def _on_push(self, ids: set[UUID] | None) -> None:
        with self._lock:
            self._pushed.update(self._watched if ids is None else self._watched.keys() & ids)
            if self._pushed:
                self._wake.set()

    def _run(self) -> None:
        listener = Listener(self._on_push)
        listener.start()
        poll, reread, recheck = _Timer(), _Timer(), _Timer()
        while self._is_needed():
            self._wake.wait(poll.left(REREAD_EVERY if listener.hearing else POLL_EVERY))
            self._wake.clear()
            began = time.monotonic()
            polling = poll.is_due(REREAD_EVERY if listener.hearing else POLL_EVERY)
            try:
                self._round(polling, reread.is_due(REREAD_EVERY), recheck.is_due(RECHECK_EVERY))
            except Exception:
                logger.exception("Could not read the watched runs, and will try again.")
                connections.close_all()
                recheck.at = -RECHECK_EVERY
                time.sleep(REREAD_EVERY)
            reset_queries()
            # Changes gather meanwhile, and the sockets get at least half of the processor.
            time.sleep(max(SHORTEST_REST, min(time.monotonic() - began, POLL_EVERY)))
        listener.stop()
        connections.close_all()

    def _is_needed(self) -> bool:
        with self._lock:
            self._running = bool(self._watched)
            return self._running

    def _round(self, polling: bool, rescuing: bool, rechecking: bool) -> None:
        with self._lock:
            ids = self._watched if polling or rescuing or rechecking else self._pushed
            due = {one for run_id in ids for one in self._watched.get(run_id, ())}
            unchecked = self._new | due if rechecking else self._new
            self._new, self._pushed = set(), set()
        old = time.monotonic() - (0 if rechecking else RECHECK_EVERY)
        signin.recheck({one.sign_in for one in unchecked if one.sign_in.checked_at <= old})
        if rescuing:
            end_abandoned(one.node for one in due if one.node)
        news = _refresh(unchecked | _behind(due - unchecked), unchecked)
        for one in news:
            if one.refusal:
                self.remove(one)
        _announce(news)


class _Timer:
    def __init__(self) -> None:
        self.at = time.monotonic()

    def left(self, period: float) -> float:
        return max(0.0, self.at + period - time.monotonic())

    def is_due(self, period: float) -> bool:
        if self.left(period):
            return False
        self.at = time.monotonic()
        return True


def _behind(subscriptions: Collection[Subscription]) -> set[Subscription]:
    rows: Any = nodes().values_list("id", "version")
    found: Iterable[Any] = among(rows, "id", {one.run_id for one in subscriptions})
    versions = dict(found)
    return {
        one for one in subscriptions if one.node and one.node.version != versions.get(one.run_id)
    }


def _refresh(subscriptions: set[Subscription], unchecked: set[Subscription]) -> list[Subscription]:
    """Give each its latest snapshot or its refusal. Return those for which that is news."""
    found = access.with_roots({one.run_id for one in subscriptions})
    news, behind = [], []
    for one in subscriptions:
        pair = found.get(one.run_id)
        if one in unchecked or not pair:
            one.refusal = _refusal(one, pair)
        if one.refusal:
            news.append(one)
        elif pair and (not one.node or pair[0].version > one.node.version):
            behind.append(one)
    rows = [found[run_id][0] for run_id in {one.run_id for one in behind}]
    frames = {node.id: encode(state) for node, state in zip(rows, snapshots(rows), strict=True)}
    for one in behind:
        one.node, one.frame = found[one.run_id][0], frames[one.run_id]
    return news + behind


def _refusal(subscription: Subscription, pair: tuple[Node, Node] | None) -> str:
    viewer = access.Viewer.of(subscription.sign_in.user, subscription.token)
    try:
        if pair and not subscription.sign_in.ended and access.policy().can_view(viewer, *pair):
            return ""
    except Exception:
        logger.exception("The access policy failed, so run %s is refused.", subscription.run_id)
    return viewer.refusal


def _announce(news: list[Subscription]) -> None:
    def tell(subscriptions: list[Subscription]) -> None:
        for one in subscriptions:
            one.on_news(one)

    by_loop = defaultdict(list)
    for one in news:
        by_loop[one.loop].append(one)
    for loop, subscriptions in by_loop.items():
        with suppress(RuntimeError):  # The server has closed its loop.
            loop.call_soon_threadsafe(tell, subscriptions)


hub = Hub()
