"""Puts tickets in their lanes, and sees that somebody will look there."""

from collections import defaultdict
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
    knock(session, used)
    return used


def move(session: Session, moved: Iterable[lanes.Ticket]) -> set[str]:
    """Put locked tickets in other lanes. Return those, for `announce`.

    The rows are updated, not replaced: a cancel that waits for the lock would miss a new row,
    and take the job for claimed.
    """
    groups: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
    for ticket in moved:
        groups[ticket.lane, ticket.rank].append(ticket.node_id)
    for (lane, rank), ids in groups.items():
        queries.move_tickets(session, ids, lane, rank)
    used = {lane for lane, _ in groups}
    knock(session, used)
    return used


def knock(session: Session, used: set[str]) -> None:
    if gates := [lane.removeprefix(lanes.GATE) for lane in used if lane.startswith(lanes.GATE)]:
        # A slot that is already free makes a worker look at the gate, with no lock taken here.
        session.insert(SLOT, Columns(len(gates), {"free_at": 0}, {"gate": gates}))


def announce(session: Session, used: Iterable[str]) -> None:
    for lane in {lanes.GATE if lane.startswith(lanes.GATE) else lane for lane in used}:
        if not lane.startswith((lanes.SYNC, lanes.TIMER)):
            session.notify(lane)
