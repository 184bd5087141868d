"""Reads as much of a tree as fits a page: a level at a time, and never all of a wide one."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from uuid import UUID

from django.db.models import Case, OuterRef, Q, QuerySet, Subquery, When

from django_jobflow.admin.cards import Card, Share, rows, shares
from django_jobflow.admin.links import Links
from django_jobflow.models import Node
from django_jobflow.rules import flags
from django_jobflow.rules.counts import Counts, read_counts
from django_jobflow.rules.names import BATCH, CANCELLED, EXPIRED, FAILED, RUNNING, STEP, SUCCEEDED

LEVELS = 6  # Also bounds the recursion of the template.
ROOM = 90  # boxes, past which a pipeline stays folded
WHOLE = 8  # A pipeline with more steps shows only some.
SOME = 5
OPENED = 50
_URGENT = (FAILED, EXPIRED, RUNNING, CANCELLED)


@dataclass
class Gap:
    """Steps that are not drawn."""

    size: int
    start: int = 0
    shares: list[Share] = field(default_factory=list)


@dataclass
class Box:
    card: Card
    size: int  # steps, drawn or not
    level: int = 0
    number: int | None = None  # among many siblings
    is_opened: bool = False
    is_folded: bool = False
    can_open: bool = True
    steps: list[Box] = field(default_factory=list)
    callbacks: list[Box] = field(default_factory=list)

    @property
    def node(self) -> Node:
        return self.card.node

    @property
    def is_parallel(self) -> bool:
        return self.node.kind == BATCH

    @property
    def undrawn(self) -> Counts:
        """Of the jobs in the steps that are left out."""
        rest = read_counts(self.node.counts)
        for step in self.steps:
            rest = rest.plus(step.card.counts, -1)
        return rest

    @property
    def parts(self) -> list[Box | Gap]:
        """The steps, with a gap wherever some are left out."""
        if self.is_parallel:
            missing = self.size - len(self.steps)
            return [*self.steps, *([Gap(missing, 0, shares(self.undrawn))] if missing > 0 else [])]
        parts: list[Box | Gap] = []
        expected = 0
        for step in self.steps:
            if step.node.position > expected:
                parts.append(Gap(step.node.position - expected, expected))
            parts.append(step)
            expected = step.node.position + 1
        return [*parts, Gap(self.size - expected, expected)] if self.size > expected else parts

    def walk(self) -> Iterator[Box]:
        """This box and those in it, in reading order."""
        stack = [self]
        while stack:
            yield (box := stack.pop())
            stack += reversed(box.steps + box.callbacks)


def draw(node: Node, links: Links, opened: Collection[UUID] = ()) -> Box:
    card = Card(node, links)
    last = _steps(node.id).order_by("-position").values_list("position", flat=True)
    top = Box(card, _size(last.first()) if card.has_steps else 0)
    level, room = [top], ROOM
    while level:
        wanted, parents = Q(), {}
        for box in sorted(level, key=_calm):
            if not box.size and not box.node.flags & flags.HAS_CALLBACKS:
                continue
            box.is_opened, box.can_open = box.node.id in opened, box.level < LEVELS
            if not box.can_open or (room <= 0 and not box.is_opened):
                box.is_folded = True
                continue
            positions = _choose(box)
            room -= len(positions) + bool(box.node.flags & flags.HAS_CALLBACKS)
            parents[box.node.id] = box
            wanted |= Q(parent_id=box.node.id, position__in=positions)
            wanted |= Q(parent_id=box.node.id, position__lt=0)
        level = _attach(parents, rows().filter(wanted), links) if parents else []
    return top


def _attach(parents: dict[UUID, Box], children: QuerySet[Node], links: Links) -> list[Box]:
    last = _steps(OuterRef("pk")).order_by("-position").values("position")[:1]
    boxes = []
    for node in sorted(children.annotate(last=Subquery(last)), key=lambda node: node.position):
        assert node.parent_id
        parent = parents[node.parent_id]
        boxes.append(box := Box(Card(node, links), _size(node.last), parent.level + 1))
        (parent.steps if node.role == STEP else parent.callbacks).append(box)
        if node.role == STEP and parent.size > WHOLE:
            box.number = node.position + 1
    for parent in parents.values():
        if parent.is_parallel and parent.size > WHOLE:
            parent.steps.sort(key=_calm)
    return boxes


def _steps(parent_id: UUID | OuterRef) -> QuerySet[Node]:
    return rows().filter(parent_id=parent_id, position__gte=0)


def _size(last_position: int | None) -> int:
    return 0 if last_position is None else last_position + 1


def _calm(box: Box) -> int:
    """Sorts what an operator came to see first."""
    if box.card.failures:
        return 0
    return _URGENT.index(box.node.status) if box.node.status in _URGENT else len(_URGENT)


def _choose(box: Box) -> list[int]:
    """The positions of the steps to draw."""
    if box.size <= (OPENED if box.is_opened else WHOLE):
        return list(range(box.size))
    count = OPENED if box.is_opened else SOME
    counts = read_counts(box.node.counts)
    positions = _steps(box.node.id).values_list("position", flat=True)
    if box.is_parallel:
        urgent = [status for status in _URGENT if counts.by_status[status]]
        found = []
        if urgent:
            rank = Case(*(When(status=status, then=n) for n, status in enumerate(_URGENT)))
            found = list(positions.filter(status__in=urgent).order_by(rank, "position")[:count])
        return list(dict.fromkeys([*found, *range(count)]))[:count]
    focus = 0
    if 0 < counts.succeeded < counts.jobs:
        focus = positions.exclude(status=SUCCEEDED).order_by("position").first() or 0
    middle = count - 2
    start = max(1, min(focus - middle // 2, box.size - 1 - middle))
    return [0, *range(start, start + middle), box.size - 1]
