"""Pages of the big table, at a cost that does not grow with it: no offset and no full count."""

from collections.abc import Sequence
from dataclasses import dataclass
from uuid import UUID

from django.db.models import Q, QuerySet

from django_jobflow.models import Node
from django_jobflow.models.fields import to_micros

WINDOW = 100_000  # the rows that one page looks through, when no index serves its filters
_FIRST_ID = UUID(int=0)


@dataclass(frozen=True)
class Cursor:
    """The place just after a row."""

    value: int
    id: UUID = _FIRST_ID

    @classmethod
    def read(cls, text: str) -> Cursor:
        value, _, node_id = text.partition("_")
        if abs(int(value)) >= 2**62:
            raise ValueError(text)
        return cls(int(value), UUID(node_id) if node_id else _FIRST_ID)

    def __str__(self) -> str:
        return str(self.value) if self.id == _FIRST_ID else f"{self.value}_{self.id.hex}"


@dataclass
class Page:
    rows: list[Node]
    next: Cursor | None
    searched: QuerySet[Node]
    horizon: int | None = None  # Set if the page is short only because the search stopped there.


def in_order(steps: QuerySet[Node], after: Cursor | None, size: int) -> Page:
    rest = steps.filter(position__gt=after.value) if after else steps
    rows = list(rest.order_by("position")[: size + 1])
    return Page(rows[:size], Cursor(rows[size - 1].position) if rows[size:] else None, steps)


def newest_first(
    matches: QuerySet[Node],
    column: str,
    after: Cursor | None,
    size: int,
    among: QuerySet[Node] | None,
    parts: Sequence[Q],
) -> Page:
    """Read each of `parts` by itself. With `among`, look no further than a window of those rows.

    One dispatch gives up to a million rows the same time. Sorting by time and id would sort them
    all, so the rows that share the time at either edge of the page are read by id alone.
    """
    older = Q((f"{column}__lt", after.value)) if after else Q()
    horizon = None
    if among is not None:
        edge = among.filter(older).order_by(f"-{column}").values_list(column, flat=True)
        for moment in edge[WINDOW : WINDOW + 1]:
            horizon = to_micros(moment)
            matches = matches.filter(**{f"{column}__gte": horizon})

    def first(order: str, *more: Q) -> list[Node]:
        found = [*matches.filter(part, *more).order_by(order)[: size + 1] for part in parts]
        found.sort(key=lambda node: (to_micros(getattr(node, column)), node.id), reverse=True)
        return found[: size + 1]

    def tied(moment: object, *more: Q) -> list[Node]:
        return first("-id", Q((column, moment)), *more)

    rows = tied(after.value, Q(id__lt=after.id)) if after and after.id != _FIRST_ID else []
    if len(rows) <= size:
        found = first(f"-{column}", older)
        if len(found) > size:
            last = getattr(found[-1], column)
            found = [node for node in found if getattr(node, column) != last] + tied(last)
        rows += found
    if len(rows) > size:
        last_row = rows[size - 1]
        return Page(rows[:size], Cursor(to_micros(getattr(last_row, column)), last_row.id), matches)
    return Page(rows, None if horizon is None else Cursor(horizon), matches, horizon)
