"""Says why a node has not started."""

from django.utils.translation import gettext as _

from django_jobflow import db
from django_jobflow.engine.rescue import overdue
from django_jobflow.models import Node, PausedQueue, Ticket, Worker
from django_jobflow.models.fields import to_micros, to_utc
from django_jobflow.rules import lanes
from django_jobflow.rules.names import CHAIN, FINALLY, STEP, WAITING, WATCH
from django_jobflow.rules.record import has_steps, read_spec
from django_jobflow.watching.nodes import nodes


def live_workers() -> list[Worker]:
    workers = list(Worker.objects.using(db.alias()).filter(serves_queues=True))
    dead = overdue(workers)
    return [worker for worker in workers if worker not in dead]


def waiting_for(node: Node) -> str | None:
    if node.status != WAITING:
        return None
    if node.kind == WATCH:
        return _("the code that reports on it to begin")
    if node.due_at is None:
        if node.role == STEP:
            chains = nodes().filter(kind=CHAIN)
            follows = node.position and node.parent_id and chains.filter(pk=node.parent_id).exists()
            return _("the step before it") if follows else _("its pipeline to begin")
        return (
            _("its run and other callbacks to end") if node.role == FINALLY else _("its run to end")
        )
    while has_steps(node):
        steps = nodes().filter(parent_id=node.id, position__gte=0, status=WAITING)
        if not (first := steps.order_by("position").first()):
            return None
        node = first
    return _job_waits_for(node)


def _job_waits_for(job: Node) -> str:
    tickets = Ticket.objects.using(db.alias()).filter(pk=job.id)
    lane, spec = tickets.values_list("lane", flat=True).first() or "", read_spec(job.spec)
    if lane == lanes.TIMER and job.due_at:
        at = {"time": f"{to_utc(to_micros(job.due_at)):%Y-%m-%d %H:%M:%S} UTC"}
        if spec.unknown_since:
            return _("a worker that knows this job; it is offered again at %(time)s") % at
        return (
            _("a retry at %(time)s") % at if job.tries else _("its delay to end at %(time)s") % at
        )
    for gate in spec.gates:
        if lane == lanes.GATE + gate.key:
            limit = {"size": gate.size, "period": f"{gate.period or 0:g}"}
            if gate.period:
                return _("the rate limit of %(size)d in %(period)s s") % limit
            return _("the concurrency limit of %(size)d") % limit
    if not lane.startswith((lanes.READY, lanes.SOLO)):
        return _("the worker that has claimed it")
    queue = {"queue": job.queue}
    if PausedQueue.objects.using(db.alias()).filter(name=job.queue).exists():
        return _("the paused queue “%(queue)s” to be resumed") % queue
    if any(worker.serves(job.queue) for worker in live_workers()):
        return _("a free worker on the queue “%(queue)s”") % queue
    return _("a worker: none serves the queue “%(queue)s”") % queue
