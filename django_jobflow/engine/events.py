"""Tells the rest of the process what the engine has committed."""

import contextlib
from collections.abc import Sequence
from functools import partial
from typing import Any
from uuid import UUID

from django.db import connection, transaction
from django.dispatch import Signal

from django_jobflow import db, signals
from django_jobflow.db import Session
from django_jobflow.definition.registry import lookup
from django_jobflow.errors import UnknownJob
from django_jobflow.rules.names import FINAL, WAITING
from django_jobflow.rules.record import Record

# After a commit that changed nodes: ids, in the form of db.key(). Receivers must be quick.
changed = Signal()


def send(signal: Signal, node_id: str, name: str, **details: Any) -> None:
    sender = None
    with contextlib.suppress(UnknownJob):
        sender = lookup(name).cls
    send_safely(signal, sender, run_id=UUID(node_id), name=name, **details)


def send_safely(signal: Signal, sender: object, **details: Any) -> None:
    """In a transaction, a savepoint keeps a receiver's database error from dooming the job."""
    if not connection.in_atomic_block:
        signal.send_robust(sender, **details)
        return
    with transaction.atomic():
        if any(isinstance(reply, Exception) for _, reply in signal.send_robust(sender, **details)):
            transaction.set_rollback(True)


def dispatched(ids: Sequence[str], names: Sequence[str]) -> None:
    if signals.dispatched.receivers:
        for node_id, name in zip(ids, names, strict=True):
            db.connection().on_commit(partial(send, signals.dispatched, node_id, name))


def written(session: Session, nodes: Sequence[Record], before: list[Record]) -> None:
    later = session.on_commit
    if changed.receivers:
        later(partial(changed.send_robust, None, ids=[node.id for node in nodes]))
    if not (signals.finished.receivers or signals.retrying.receivers):
        return
    for node, old in zip(nodes, before, strict=True):
        tell = partial(send, node_id=node.id, name=node.name)
        if node.status in FINAL and old.status not in FINAL:
            later(partial(tell, signals.finished, kind=node.kind, status=node.status))
        elif node.status == WAITING and node.failed_tries > old.failed_tries:
            details = {"error_type": node.error_type, "try_index": node.failed_tries + 1}
            later(partial(tell, signals.retrying, **details))
