"""Where the time of a diagram's boxes went: waiting in a queue, against running."""

from dataclasses import dataclass
from datetime import datetime

from django_jobflow import db
from django_jobflow.admin import times
from django_jobflow.admin.diagram import Box
from django_jobflow.models.fields import to_micros
from django_jobflow.rules.names import RUNNING, WAITING
from django_jobflow.rules.record import SECOND

Period = tuple[int, int]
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


@dataclass
class Timeline:
    rows: list[Row]
    ticks: list[str]


def timeline(top: Box) -> Timeline | None:
    now = db.now()
    periods = [(box, *_periods(box, now)) for box in top.walk()]
    periods = [(box, waited, ran) for box, waited, ran in periods if waited or ran]
    edges = [edge for _, *pair in periods for period in pair if period for edge in period]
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
        [Row(box, stretch(waited), stretch(ran)) for box, waited, ran in periods],
        ["0", *(times.span(length * quarter / 4 / SECOND) for quarter in range(1, 5))],
    )


def _periods(box: Box, now: int) -> tuple[Period | None, Period | None]:
    """Of the latest try: the row keeps no other."""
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
