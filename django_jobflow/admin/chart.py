"""Jobs that succeeded and failed, over the last hour and the last day."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from django.db.models import BigIntegerField, Count, QuerySet, Sum
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from django_jobflow import db
from django_jobflow.admin import times
from django_jobflow.rules.record import SECOND
from django_jobflow.watching.backlog import recent_failures, recent_tallies

_MINUTE = 60 * SECOND


@dataclass
class Column:
    """The two heights are percentages of the chart's, as text for SVG."""

    label: str
    succeeded: int
    failed: int
    height: str = "0"
    failed_height: str = "0"


@dataclass
class Chart:
    title: str
    unit: str
    columns: list[Column]
    peak: int
    succeeded: int
    failed: int

    @property
    def ticks(self) -> list[str]:
        return [column.label for column in self.columns[:: len(self.columns) // 4]] + [_("now")]


def charts() -> list[Chart]:
    succeeded = _by_minute(recent_tallies(), "at", Sum("succeeded"))
    failed = _by_minute(recent_failures(), "failed_at", Count("failed_at"))
    return [
        _chart(_("Last hour"), _("a minute"), succeeded, failed, 60, _MINUTE),
        _chart(_("Last day"), _("in half an hour"), succeeded, failed, 48, 30 * _MINUTE),
    ]


def _by_minute(rows: QuerySet[Any], column: str, total: Any) -> dict[int, int]:
    micros = Cast(column, BigIntegerField())
    minutes = rows.annotate(minute=micros - micros % _MINUTE).values_list("minute")
    return {int(minute): size for minute, size in minutes.annotate(total=total)}


def _chart(
    title: str, unit: str, succeeded: dict[int, int], failed: dict[int, int], size: int, step: int
) -> Chart:
    good: Counter[int] = Counter()
    bad: Counter[int] = Counter()
    for totals, minutes in (good, succeeded), (bad, failed):
        for minute, count in minutes.items():
            totals[minute // step] += count
    last = db.now() // step
    columns = [
        Column(f"{times.local(slot * step):%H:%M}", good[slot], bad[slot])
        for slot in range(last - size + 1, last + 1)
    ]
    peak = max(column.succeeded + column.failed for column in columns)
    for column in columns:
        if total := column.succeeded + column.failed:
            column.height = f"{max(2, 100 * total / peak):.1f}"
        if column.failed:
            column.failed_height = f"{max(2, 100 * column.failed / peak):.1f}"
    sums = sum(c.succeeded for c in columns), sum(c.failed for c in columns)
    return Chart(title, unit, columns, peak, *sums)
