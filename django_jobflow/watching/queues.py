"""The state of each queue, read from the live tables alone. For the admin and `jobflow status`."""

from dataclasses import dataclass

from django.db.models import Count, Min, Q

from django_jobflow import db
from django_jobflow.db.queries import pages
from django_jobflow.models import Claim, PausedQueue, Ticket, Worker
from django_jobflow.models.fields import to_micros
from django_jobflow.rules import lanes
from django_jobflow.rules.names import JOB
from django_jobflow.rules.record import SECOND
from django_jobflow.watching.nodes import nodes


@dataclass
class QueueState:
    name: str
    ready: int = 0
    scheduled: int = 0
    limited: int = 0
    running: int = 0
    oldest_ready: float | None = None  # seconds
    paused: bool = False
    workers: int = 0


def queue_states(workers: list[Worker]) -> list[QueueState]:
    states: dict[str, QueueState] = {}

    def state(name: str) -> QueueState:
        return states.setdefault(name, QueueState(name))

    ready = Q(lane__gte=lanes.SOLO, lane__lt=lanes.SYNC)
    for name, *counts, oldest in (
        Ticket.objects.using(db.alias())
        .values_list("queue")
        .annotate(
            ready=Count("pk", filter=ready),
            scheduled=Count("pk", filter=Q(lane=lanes.TIMER)),
            limited=Count("pk", filter=Q(lane__lt=lanes.SOLO)),
            oldest=Min("due_at", filter=ready),
        )
    ):
        age = max(0, db.now() - to_micros(oldest)) / SECOND if oldest else None
        states[name] = QueueState(name, counts[0], counts[1], counts[2], oldest_ready=age)
    claimed = [job for claim in Claim.objects.using(db.alias()) for job in claim.job_ids]
    for page in pages(claimed):
        jobs = nodes().filter(pk__in=page, kind=JOB)
        for name, count in jobs.values_list("queue").annotate(Count("pk")):
            state(name).running += count
    for name in PausedQueue.objects.using(db.alias()).values_list("name", flat=True):
        state(name).paused = True
    for name in {name for worker in workers for name in worker.queues.split(",") if name}:
        state(name)
    for found in states.values():
        found.workers = sum(worker.serves(found.name) for worker in workers)
    return sorted(states.values(), key=lambda found: found.name)
