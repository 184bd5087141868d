"""Puts tickets in their lanes, and sees that somebody will look there."""

from collections.abc import Iterable
from itertools import count
from operator import add

from django_jobflow.db import Session, queries
from django_jobflow.db.session import SLOT
from django_jobflow.rules import lanes
from django_jobflow.rules.columns import Columns


def issue(session: Session, groups: Iterable[Columns], turn: int = 0) -> set[str]:
    """Store tickets. Return their lanes, for `announce`."""
    used: set[str] = set()
    for columns in groups:
        # A microsecond apart, so that those which are due together keep their order.
        if turn or columns.size > 1:
            times = list(map(add, columns.column("due_at"), count(turn)))
            columns = columns.replacing("due_at", times)
        turn += columns.size
        queries.insert_tickets(session, columns)
        used.update(columns.varying.get("lane") or [columns.shared["lane"]])
    if gates := [lane.removeprefix(lanes.GATE) for lane in used if lane.startswith(lanes.GATE)]:
        # A slot that is already free makes a worker look at the gate, with no lock taken here.
        session.insert(SLOT, Columns(len(gates), {"free_at": 0}, {"gate": gates}))
    return used


def announce(session: Session, used: Iterable[str]) -> None:
    for lane in {lanes.GATE if lane.startswith(lanes.GATE) else lane for lane in used}:
        if not lane.startswith((lanes.SYNC, lanes.TIMER)):
            session.notify(lane)
