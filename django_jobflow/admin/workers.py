"""The workers, and what each of them is running."""

from collections import defaultdict
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from django_jobflow import db
from django_jobflow.admin import times
from django_jobflow.admin.base import PageAdmin, may
from django_jobflow.admin.cards import Card, rows
from django_jobflow.engine.rescue import overdue
from django_jobflow.models import Claim, Worker
from django_jobflow.watching.nodes import among

_SHOWN = 8  # jobs of one worker


class WorkerAdmin(PageAdmin):
    view_permission = "view_worker"

    def page(self, request: HttpRequest) -> HttpResponse:
        workers = list(Worker.objects.using(db.alias()).filter(serves_queues=True))
        held: defaultdict[UUID, list[UUID]] = defaultdict(list)
        # A slow job soon has a claim to itself, and those are the jobs worth showing.
        for claim in sorted(Claim.objects.using(db.alias()), key=lambda claim: len(claim.jobs)):
            held[claim.worker_id] += map(UUID, claim.job_ids)
        shown = {w.id: held[w.id][: _SHOWN * may(request, "view_node")] for w in workers}
        links, silent = self.links, overdue(workers)
        wanted = [job_id for ids in shown.values() for job_id in ids]
        cards = {job.id: Card(job, links) for job in among(rows(), "id", wanted)}
        return self.render(
            request,
            "workers",
            title=_("Workers"),
            workers=[
                {
                    "name": str(worker),
                    "queues": worker.queues.replace(",", ", "),
                    "processes": worker.processes,
                    "threads": worker.threads,
                    "started": times.brief(worker.started_at),
                    "beat": times.brief(worker.beat_at),
                    "is_silent": worker in silent,
                    "jobs": [cards[job_id] for job_id in shown[worker.id] if job_id in cards],
                    "more": len(held[worker.id]) - len(shown[worker.id]),
                }
                for worker in sorted(workers, key=lambda worker: (worker.host, worker.pid))
            ],
        )
