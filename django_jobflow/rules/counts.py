"""The totals that a node keeps of everything below it.

Each node has a *share*, which depends on its own state alone. A parent's counts are the sum of the
shares below it, so any change moves them by the new share minus the old one.
"""

import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

import msgspec

from django_jobflow.rules import flags
from django_jobflow.rules.names import BATCH, CHAIN, FINAL, STATUSES, STEP, SUCCEEDED
from django_jobflow.rules.record import Record, dump, read_report


class Counts(NamedTuple):
    waiting: int = 0
    running: int = 0
    succeeded: int = 0
    failed: int = 0
    cancelled: int = 0
    expired: int = 0
    skipped: int = 0
    tries: int = 0
    undone: int = 0
    weight: int = 0
    weight_done: int = 0
    weight_dropped: int = 0  # of jobs that ended without succeeding
    open_callbacks: int = 0

    @property
    def by_status(self) -> dict[str, int]:
        return dict(zip(STATUSES, self, strict=False))

    @property
    def jobs(self) -> int:
        return sum(self[: len(STATUSES)])

    def plus(self, other: Counts, times: int = 1) -> Counts:
        return Counts._make(own + times * more for own, more in zip(self, other, strict=True))


NOTHING = Counts()
_place_and_state = attrgetter(
    "parent_id", "kind", "role", "status", "tries", "flags", "weight", "report"
)


def read_counts(text: str | None) -> Counts:
    return Counts._make(msgspec.json.decode(text)) if text else NOTHING


@functools.lru_cache(maxsize=256)
def share(
    kind: str, role: str, status: str, tries: int, bits: int, weight: int, report: str | None
) -> Counts:
    if role != STEP:
        return Counts(open_callbacks=int(status not in FINAL))
    if kind in (CHAIN, BATCH):
        return NOTHING
    if status == SUCCEEDED or bits & flags.CONTINUED:
        done = weight
    else:
        done = round(weight * (read_report(report).fraction or 0))
    return Counts(
        **{status: 1},
        tries=tries,
        undone=int(bool(bits & flags.UNDONE)),
        weight=weight,
        weight_done=done,
        weight_dropped=weight - done if status in FINAL else 0,
    )


def passed_up(node: Record, below: Counts) -> Counts:
    """What a parent counts of the things below its child: a callback's jobs are not its jobs."""
    return below if node.role == STEP else Counts(open_callbacks=below.open_callbacks)


# Sibling pipelines move in step, so the same few sums come up again and again.
@functools.lru_cache(maxsize=256)
def _total(*moves: tuple[Counts, int]) -> Counts:
    total = NOTHING
    for by, times in moves:
        total = total.plus(by, times)
    return total


@functools.lru_cache(maxsize=256)
def _moved(text: str | None, by: Counts) -> str:
    return dump(read_counts(text).plus(by))


class Ledger:
    """Collects changes of state, then moves each ancestor once."""

    def __init__(self) -> None:
        self._states: defaultdict[tuple[Any, ...], int] = defaultdict(int)
        self._moves: defaultdict[str, dict[Counts, int]] = defaultdict(dict)

    def enter(self, nodes: Iterable[Record], times: int = 1) -> None:
        states = self._states
        for state in map(_place_and_state, nodes):
            states[state] += times

    def leave(self, nodes: Iterable[Record]) -> None:
        self.enter(nodes, -1)

    def move(self, node_id: str, by: Counts, times: int = 1) -> None:
        moves = self._moves[node_id]
        moves[by] = moves.get(by, 0) + times

    def post(self, nodes: Mapping[str, Record]) -> dict[str, Counts]:
        """Update the counts of `nodes`, deepest first. Return the moves that are due to others."""
        if not self._states and not self._moves:
            return {}
        for (parent_id, *state), times in self._states.items():
            if parent_id and times:
                self.move(parent_id, share(*state), times)
        self._states.clear()
        levels: defaultdict[int, dict[str, Record]] = defaultdict(dict)
        for node_id in self._moves.keys() & nodes.keys():
            levels[nodes[node_id].depth][node_id] = nodes[node_id]
        for depth in range(max(levels, default=-1), -1, -1):
            for node in levels[depth].values():
                by = _total(*self._moves.pop(node.id).items())
                node.counts = _moved(node.counts, by)
                if node.parent_id:
                    self.move(node.parent_id, passed_up(node, by))
                    if node.parent_id in nodes:
                        levels[depth - 1][node.parent_id] = nodes[node.parent_id]
        rest = {node_id: _total(*moves.items()) for node_id, moves in self._moves.items()}
        self._moves.clear()
        return rest
