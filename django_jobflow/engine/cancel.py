"""Cancels what waits, and asks what runs to stop."""

from django_jobflow import db
from django_jobflow.db import Session
from django_jobflow.engine.flow import Flow
from django_jobflow.engine.settle import changing
from django_jobflow.rules import flags
from django_jobflow.rules.names import ASK, CANCELLED, FINAL, FORCE, STEP
from django_jobflow.rules.record import Record, has_steps

_cancels = 0


def cancels_here() -> int:
    """How many cancels this process has made. Work in its open transaction sees only these."""
    return _cancels


def cancel(node_id: str, force: bool = False) -> bool:
    """Return False if the node had already ended."""

    def stop(session: Session) -> bool:
        with changing(session) as flow:
            node = flow.tree.lock_around(node_id)
            if node.status in FINAL:
                return False
            flow.stop([node], CANCELLED, FORCE if force else ASK)
            if node.status not in FINAL and not has_steps(node):
                _stop_later_steps(flow, node)
            return True

    global _cancels
    was_live = db.transact(stop)
    _cancels += 1
    return was_live


def _stop_later_steps(flow: Flow, node: Record) -> None:
    """A running job may never look at the request and succeed, yet nothing after it may start."""
    while node.role == STEP and (parent := flow.tree.parent(node)):
        if parent.halt or parent.flags & flags.ALLOWS_FAILURES:
            return
        if node.next_id:
            flow.halt(parent, CANCELLED)
            return
        node = parent
