"""What waits and runs in each queue, read from tickets and claims rather than from history."""

from collections import Counter
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db.models import Count, Min, Q, QuerySet, Sum

from django_jobflow import db
from django_jobflow.definition.registry import declared
from django_jobflow.models import Claim, Node, PausedQueue, Tally, Ticket
from django_jobflow.models.fields import to_micros
from django_jobflow.rules import lanes
from django_jobflow.rules.names import DEFAULT_QUEUE, JOB
from django_jobflow.rules.record import SECOND
from django_jobflow.watching.nodes import among, nodes
from django_jobflow.watching.waiting import live_workers

DAY = 86_400 * SECOND


def _from(first: str, last: str) -> Q:
    """The lanes with these prefixes, as a range, which every database's index can serve."""
    return Q(lane__gte=first, lane__lt=last[0] + ";")


LANES = {
    "ready": _from(lanes.SOLO, lanes.READY),
    "scheduled": Q(lane=lanes.TIMER),
    "held": _from(lanes.GATE, lanes.GATE),
}


@dataclass
class Queue:
    name: str
    ready: int = 0
    scheduled: int = 0
    held: int = 0
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    oldest_ready: float | None = None  # seconds for which a ready job has waited
    workers: int = 0
    paused: bool = False

    @property
    def is_unserved(self) -> bool:
        return bool((self.oldest_ready is not None or self.held) and not self.workers)


def claimed_ids() -> list[UUID]:
    claims = Claim.objects.using(db.alias())
    return [UUID(job_id) for claim in claims for job_id in claim.job_ids]


def recent_failures() -> QuerySet[Node]:
    return nodes().filter(failed_at__gte=db.now() - DAY, kind=JOB)


def recent_tallies() -> QuerySet[Tally]:
    return Tally.objects.using(db.alias()).filter(at__gte=db.now() - DAY)


def queue_names() -> list[str]:
    """Those that jobs declare or have used lately."""
    newest = nodes().order_by("-created_at").values_list("queue", flat=True)[:500]
    used = recent_tallies().values_list("queue", flat=True).distinct()
    return sorted({*newest, *used, *(each.options.queue or DEFAULT_QUEUE for each in declared())})


def queues() -> list[Queue]:
    workers, now = live_workers(), db.now()
    found = {name: Queue(name) for name in queue_names()}

    def queue(name: str) -> Queue:
        return found.setdefault(name, Queue(name))

    tickets: Any = Ticket.objects.using(db.alias()).values("queue")
    # A timer that is overdue waits for a worker just as a ready job does.
    is_due = LANES["ready"] | (LANES["scheduled"] & Q(due_at__lte=now))
    sizes = {name: Count("queue", filter=lane) for name, lane in LANES.items()}
    for row in tickets.annotate(since=Min("due_at", filter=is_due), **sizes):
        each = queue(row["queue"])
        each.ready, each.scheduled, each.held = row["ready"], row["scheduled"], row["held"]
        each.oldest_ready = row["since"] and max(0, now - to_micros(row["since"])) / SECOND
    claimed = among(nodes().only("queue").filter(kind=JOB), "id", claimed_ids())
    for name, size in Counter(job.queue for job in claimed).items():
        queue(name).running = size
    for name, size in recent_failures().values_list("queue").annotate(Count("queue")):
        queue(name).failed = size
    for name, size in recent_tallies().values_list("queue").annotate(Sum("succeeded")):
        queue(name).succeeded = size
    for name in PausedQueue.objects.using(db.alias()).values_list("name", flat=True):
        queue(name).paused = True
    for each in found.values():
        each.workers = sum(worker.serves(each.name) for worker in workers)
    return sorted(found.values(), key=lambda each: each.name)
