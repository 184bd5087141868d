"""Watches for work that runs outside the queue: a Celery task, a command, a thread."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any
from uuid import UUID

from django.db import Error, connections

from django_jobflow import db
from django_jobflow.db import Session, queries
from django_jobflow.db.clock import offset
from django_jobflow.definition.watcher import Watcher
from django_jobflow.engine import watches
from django_jobflow.engine.finish import finish
from django_jobflow.engine.owners import key_of
from django_jobflow.engine.presence import Presence
from django_jobflow.errors import Terminated, WorkerLost
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.text import describe
from django_jobflow.running.escort import Escort
from django_jobflow.watching.run import Run, watch


def start_watch(name: str, owner: Any, cancellable: bool) -> Run:
    return Run(watches.create(name, key_of(owner), cancellable))


@contextmanager
def reporting(id: UUID | str) -> Iterator[Watcher]:
    """Mark a watch running for the length of the block, and then succeeded, failed or cancelled.

    An exception goes on to the caller, except for the `Terminated` that a cancel causes. A watch
    that was cancelled before the block raises `Terminated` instead of entering it.
    """
    watch_id, claim_id, session = db.key(watch(id).id), db.new_key(), db.session()
    # In the caller's transaction nobody would see the reports, and a rollback would lose the end.
    apart = not session.own and not session.one_writer
    apart = apart and bool(_apart(lambda other: queries.load(other, [watch_id])))
    write = _apart if apart else db.transact
    here = Presence(serves_queues=False, run_id=watch_id)
    record = write(partial(watches.begin, watch_id, claim_id, here))
    escort = Escort(here)
    escort.hold(record, claim_id)
    watcher = escort.new_watcher()
    outcome = Outcome(record, claim_id, Event.RETURNED, marked=True)

    def end(session: Session) -> bool:
        outcome.report = watcher.collect(offset())
        counted = finish(session, [outcome], here.label)
        here.leave(session)
        return bool(counted)

    try:
        with escort.alongside(enabled=session.own or apart):
            yield watcher
        if watcher.saw_stop:
            outcome.event = Event.STOPPED
    except Terminated:
        outcome.event = Event.STOPPED
    except BaseException as error:
        outcome.event, outcome.error = Event.RAISED, describe(error)
        raise
    finally:
        try:
            counted = (not apart and session.connection.needs_rollback) or write(end)
        except Error:
            if not session.own:
                raise
            counted = _apart(end)  # Servers drop a connection that idles through long work.
    if not counted and outcome.event is Event.STOPPED:
        raise WorkerLost("The work was stopped: its process was silent for longer than LEASE.")


def _apart[T](work: Callable[[Session], T]) -> T:
    """A transaction on a connection of its own."""

    def transact() -> T:
        try:
            return db.transact(work)
        finally:
            connections.close_all()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(transact).result()
