"""Where the time of a diagram's boxes went: waiting in a queue, against running."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from django_jobflow import db
from django_jobflow.admin import times
from django_jobflow.admin.diagram import Box
from django_jobflow.models import Attempt, Node
from django_jobflow.models.fields import to_micros
from django_jobflow.rules.names import RUNNING, WAITING
from django_jobflow.rules.record import SECOND

Period = tuple[int, int]
_TRIES = 200
_SLIVER = 0.003  # of the axis: the least that can be seen


@dataclass
class Stretch:
    x: str
    width: str
    text: str


@dataclass
class Row:
    box: Box
    waited: Stretch | None
    ran: Stretch | None
    failed: list[Stretch | None]  # earlier tries


@dataclass
class Timeline:
    rows: list[Row]
    ticks: list[str]


def timeline(top: Box) -> Timeline | None:
    now = db.now()
    periods = [(box, *_periods(box, now)) for box in top.walk()]
    periods = [(box, waited, ran) for box, waited, ran in periods if waited or ran]
    edges = [edge for _, *pair in periods for period in pair if period for edge in period]
    tries = _earlier_tries([box.node for box, *_ in periods if box.node.tries])
    edges += [edge for found in tries.values() for period in found for edge in period]
    if not edges:
        return None
    zero, length = min(edges), max(1, max(edges) - min(edges))

    def stretch(period: Period | None) -> Stretch | None:
        if period is None:
            return None
        start, end = period
        x = min(1 - _SLIVER, (start - zero) / length)
        width = max(_SLIVER, (end - start) / length)
        return Stretch(f"{x:.2%}", f"{width:.2%}", times.span((end - start) / SECOND))

    return Timeline(
        [
            Row(box, stretch(waited), stretch(ran), [*map(stretch, tries[box.node.id])])
            for box, waited, ran in periods
        ],
        ["0", *(times.span(length * quarter / 4 / SECOND) for quarter in range(1, 5))],
    )


def _earlier_tries(jobs: list[Node]) -> dict[UUID, list[Period]]:
    shown = {job.id: None if job.status == WAITING else job.started_at for job in jobs}
    attempts = Attempt.objects.using(db.alias()).filter(node_id__in=shown).order_by("-pk")
    found: dict[UUID, list[Period]] = defaultdict(list)
    for job_id, started, ended in attempts.values_list("node_id", "started_at", "finished_at")[
        :_TRIES
    ]:
        if started != shown[job_id] and (period := _between(_micros(started), _micros(ended))):
            found[job_id].append(period)
    return found


def _periods(box: Box, now: int) -> tuple[Period | None, Period | None]:
    """The waiting and the running of the latest try."""
    node = box.node
    due, started, ended = map(_micros, (node.due_at, node.started_at, node.finished_at))
    if node.status == WAITING:
        return _between(due, now), None
    if node.status == RUNNING:
        ended = now
    return _between(due, started or ended), _between(started, ended)


def _micros(moment: datetime | None) -> int | None:
    return None if moment is None else to_micros(moment)


def _between(start: int | None, end: int | None) -> Period | None:
    return (start, end) if start and end and start <= end else None
