"""Concurrency and rate limits.

A limited job waits in its gate's own lane, where it slows nobody. It takes a slot to leave for its
queue. A concurrency slot is free again when the try ends; a rate slot, one period after the start.
"""

from collections import defaultdict
from collections.abc import Sequence

from django_jobflow import db
from django_jobflow.db import Session, queries, slots
from django_jobflow.db.session import SLOT
from django_jobflow.engine import tickets
from django_jobflow.engine.tree import Tree
from django_jobflow.rules import lanes
from django_jobflow.rules.columns import Columns
from django_jobflow.rules.record import SECOND, Record, read_spec

_AT_ONCE = 1_000  # slots, and jobs of one gate


def free(tree: Tree, jobs: Sequence[Record], rates_only: bool = False) -> None:
    """Say when the slots of jobs that have started, or will not now, are free."""
    gates = {gate for job in jobs if job.due_at for gate in read_spec(job.spec).gates}
    periods = {gate.key: gate.period or 0 for gate in gates if gate.period or not rates_only}
    for page in queries.pages([job.id for job in jobs if job.due_at] if periods else []):
        by_period: defaultdict[float, list[int]] = defaultdict(list)
        for slot_id, key, free_at in slots.held_by(tree.session, page):
            if free_at is None and key in periods:
                by_period[periods[key]].append(slot_id)
        for period, ids in by_period.items():
            slots.set_free_at(tree.session, ids, tree.now + round(period * SECOND))
            tree.lanes.add(lanes.GATE)


def admit(session: Session, due_by: int | None = None) -> set[str]:
    """Move jobs through the gates that have room. Return the lanes that they are in now."""
    slots.lock(session, "limits")
    now = due_by or db.now()
    used: set[str] = set()
    for key in slots.delete_free(session, now, _AT_ONCE):
        used |= _open(session, key, now)
    tickets.announce(session, used)
    return used


def _open(session: Session, key: str, now: int) -> set[str]:
    lane = lanes.GATE + key
    if not (first := queries.load(session, queries.lock_head(session, lane, None, 1))):
        return set()
    gates = read_spec(first[0].spec).gates
    room = next(gate.size for gate in gates if gate.key == key) - slots.taken(session, key, now)
    if room <= 0:
        return set()
    jobs = first
    if room > 1:
        jobs = queries.load(session, queries.lock_head(session, lane, None, min(room, _AT_ONCE)))
    session.insert(SLOT, Columns(len(jobs), {"gate": key}, {"node_id": [job.id for job in jobs]}))
    if room > _AT_ONCE == len(jobs):
        tickets.knock(session, {lane})
    moved = [lanes.ticket_for(job, max(now, job.due_at or 0), _passed(job, key)) for job in jobs]
    return tickets.move(session, moved)


def _passed(job: Record, key: str) -> int:
    return [gate.key for gate in read_spec(job.spec).gates].index(key) + 1
