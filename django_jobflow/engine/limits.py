"""Concurrency and rate limits.

A limited job waits in its gate's own lane, where it slows nobody. It takes a slot to leave for its
queue. A concurrency slot is free again when the try ends; a rate slot, one period after the start.
"""

from collections import Counter
from collections.abc import Sequence

from django.db.models import Count

from django_jobflow import db
from django_jobflow.db import Session, queries
from django_jobflow.engine import tickets
from django_jobflow.engine.tree import Tree
from django_jobflow.models import Lock, Slot
from django_jobflow.rules import lanes
from django_jobflow.rules.record import SECOND, Gate, Record, read_spec

_AT_ONCE = 1_000  # slots, and jobs of one gate


def free(tree: Tree, jobs: Sequence[Record], rates_only: bool = False) -> None:
    """Say when the slots of jobs that have started, or will not now, are free."""
    holders: dict[Gate, list[str]] = {}
    for job in jobs:
        for gate in read_spec(job.spec).gates if job.due_at else ():
            if gate.period or not rates_only:
                holders.setdefault(gate, []).append(job.id)
    by_period: dict[float, tuple[set[str], list[str]]] = {}
    for gate, ids in holders.items():
        keys, job_ids = by_period.setdefault(gate.period or 0, (set(), []))
        keys.add(gate.key)
        job_ids += ids
    for period, (keys, job_ids) in by_period.items():
        for page in queries.pages(job_ids):
            slots = tree.session.objects(Slot).filter(node_id__in=page, free_at=None)
            # Finding the rows first keeps MySQL from locking the gaps of a whole gate.
            found = [pk for pk, gate in slots.values_list("pk", "gate") if gate in keys]
            if found:
                slots.filter(pk__in=found).update(free_at=tree.now + round(period * SECOND))
                tree.lanes.add(lanes.GATE)


def admit(session: Session, due_by: int | None = None) -> set[str]:
    """Move jobs through the gates that have room. Return the lanes that they are in now."""
    locks = session.objects(Lock).filter(name="limits").select_for_update()
    if not locks.first():
        session.objects(Lock).bulk_create([Lock("limits")], ignore_conflicts=True)
        locks.get()
    now = due_by or db.now()
    slots = session.objects(Slot)
    freed = dict(
        slots.filter(free_at__lte=now).order_by("free_at").values_list("pk", "gate")[:_AT_ONCE]
    )
    slots.filter(pk__in=freed).delete()
    keys = set(freed.values())
    held = slots.filter(gate__in=keys, node_id__isnull=False).exclude(free_at__lte=now)
    taken = Counter(dict(held.values_list("gate").annotate(Count("pk"))))
    used: set[str] = set()
    for key in keys:
        used |= _open(session, key, taken[key], now)
    tickets.announce(session, used)
    return used


def _open(session: Session, key: str, taken: int, now: int) -> set[str]:
    lane = lanes.GATE + key
    if not (first := queries.load(session, queries.lock_head(session, lane, None, 1))):
        return set()
    gates = read_spec(first[0].spec).gates
    room = next(gate.size for gate in gates if gate.key == key) - taken
    if room <= 0:
        return set()
    jobs = first
    if room > 1:
        jobs = queries.load(session, queries.lock_head(session, lane, None, min(room, _AT_ONCE)))
    new = [Slot(gate=key, node_id=job.id) for job in jobs]
    if room > _AT_ONCE == len(jobs):
        new.append(Slot(gate=key, free_at=0))
    session.objects(Slot).bulk_create(new)
    moved = [lanes.ticket_for(job, max(now, job.due_at or 0), _passed(job, key)) for job in jobs]
    return tickets.move(session, moved)


def _passed(job: Record, key: str) -> int:
    return [gate.key for gate in read_spec(job.spec).gates].index(key) + 1
