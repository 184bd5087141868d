"""Compares what was asked for with the ledger and the rows. It uses none of the engine's code.

A tree is retried only when it is at rest, and its rows are copied first. So between two copies each
node ends at most once, and the copies hold every ending.
"""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from itertools import accumulate, pairwise
from typing import NamedTuple

from tests.chaos.ledger import RAISED, RETURNED
from tests.chaos.shapes import CONCURRENCY, Shape

_FINAL = {"succeeded", "failed", "cancelled", "expired", "skipped"}
_FIRES_ON = {"then": {"succeeded"}, "catch": {"failed"}, "finally_": _FINAL - {"skipped"}}
_ATOMIC = {"atomic", "flaky", "held"}


class Row(NamedTuple):
    label: str
    status: str
    started_at: datetime | None = None
    finished_at: datetime | None = None
    result: object = None
    error_type: str | None = None
    losses: int = 0


@dataclass
class Story:
    """All that is known of one tree, apart from the ledger."""

    shape: Shape
    copies: list[list[Row]] = field(default_factory=list)  # before each retry, and at the end
    was_cancelled: bool = False


def check(stories, tries, effects):
    """Yield each violation. `tries` is the ledger, and `effects` counts atomic writes by label."""
    limited = []
    for story in stories:
        tree = _Tree(story, tries, effects)
        yield from tree.violations()
        limited += tree.recorded_tries("limited")
    yield from _check_concurrency(limited)


def _check_concurrency(tries):
    """A try whose result was recorded was in a live worker from its start to its end."""
    moves = sorted([(t.started_at, 1) for t in tries] + [(t.ended_at, -1) for t in tries])
    for (at, _), running in zip(moves, accumulate(move for _, move in moves), strict=True):
        if running > CONCURRENCY:
            yield f"limit: {running} limited jobs ran at once at {at}"


class _Tree:
    def __init__(self, story, tries, effects):
        self.story, self.tries, self.effects = story, tries, effects
        self.rounds = [{row.label: row for row in copy} for copy in story.copies]

    def violations(self):
        root = self.story.shape
        yield from self._check_rows()
        for shape in root.walk():
            yield from self._check_endings(shape)
            yield from self._check_callbacks(shape)
            yield from self._check_order(shape)
            if shape.is_job:
                yield from self._check_tries(shape)
        for job in root.jobs():
            last = self.rounds[-1].get(job.label)
            if not last or last.status != "succeeded":
                yield f"lost: {job.label} never succeeded: {last}"
            elif not job.steps and len(self._endings(job, {"succeeded"})) > 1:
                yield f"repeat: {job.label} was run again after its success"

    def recorded_tries(self, kind):
        jobs = [job for job in self.story.shape.jobs() if job.kind == kind]
        return [t for job in jobs for t in self._returns(job, self.rounds[-1].get(job.label))]

    def _new_endings(self, shape):
        """For each round, the row if it ended in that round, or else None."""
        rows = [None, *(rows.get(shape.label) for rows in self.rounds)]
        return [
            row if row and row.finished_at != (before and before.finished_at) else None
            for before, row in pairwise(rows)
        ]

    def _endings(self, shape, statuses=_FINAL):
        return [row for row in self._new_endings(shape) if row and row.status in statuses]

    def _returns(self, job, row):
        """The tries that may be the one which the row records."""
        if not row or row.status != "succeeded":
            return []
        returns = [t for t in self.tries.get(job.label, ()) if t.ending == RETURNED]
        return [t for t in returns if row.result in (None, t.token)]

    def _check_rows(self):
        planned = Counter(shape.label for shape in self.story.shape.walk())
        for copy in self.story.copies:
            for label in Counter(row.label for row in copy) - planned:
                yield f"extra: {label} has a row too many"
            for row in copy:
                if row.status not in _FINAL:
                    yield f"unfinished: {row}"

    def _check_endings(self, shape):
        """Every ending has a cause."""
        for rows, row in zip(self.rounds, self._new_endings(shape), strict=True):
            if not row or row.status not in _FINAL:
                continue
            steps = {rows[step.label].status for step in shape.steps if step.label in rows}
            allowed = _FINAL - {"skipped"} if shape.allows_failures else {"succeeded"}
            match row.status:
                case "succeeded":
                    has_cause = steps <= allowed and (not shape.is_job or self._returns(shape, row))
                case "failed" if row.error_type == "WorkerLost":
                    has_cause = shape.kind == "once" or row.losses >= 3
                case "failed" if shape.is_job and not steps:
                    has_cause = any(t.ending == RAISED for t in self.tries.get(shape.label, ()))
                case "failed":
                    has_cause = "failed" in steps
                case "cancelled":
                    has_cause = self.story.was_cancelled
                case status:
                    has_cause = status != "expired" and shape is not self.story.shape
            if not has_cause:
                yield f"ending: nothing explains {row}"

    def _check_callbacks(self, shape):
        for method, callback in shape.callbacks.items():
            pairs = zip(self._new_endings(shape), self._new_endings(callback), strict=True)
            for ending, called in pairs:
                is_due = bool(ending and ending.status in _FIRES_ON[method])
                if is_due != bool(called and called.status != "skipped"):
                    yield f"callback: {callback.label} is {called} after {ending}"

    def _check_order(self, shape):
        pairs = list(pairwise(shape.steps)) if shape.kind == "chain" else []
        pairs += [(shape, then) for method, then in shape.callbacks.items() if method == "then"]
        for before, after in pairs:
            starts = [t.started_at for s in after.walk(False) for t in self.tries.get(s.label, ())]
            if starts and min(starts) < self._succeeded_at(before):
                yield f"order: {after.label} started before {before.label} had succeeded"

    def _succeeded_at(self, shape):
        """By the ledger, the earliest that it can first have succeeded."""
        for rows in self.rounds:
            if shape.label in rows and rows[shape.label].status == "succeeded":
                returns = [self._returns(job, rows.get(job.label)) for job in shape.jobs()]
                return max((min(t.ended_at for t in ts) for ts in returns if ts), default=0)
        return float("inf")

    def _check_tries(self, job):
        successes, writes = len(self._endings(job, {"succeeded"})), self.effects[job.label]
        if job.kind in _ATOMIC and writes != successes:
            yield f"atomic: {job.label} has {writes} writes for {successes} successes"
        starts = len(self.tries.get(job.label, ()))
        # Only an operator's retry, after an ending, allows another start.
        if job.kind == "once" and starts > sum(bool(r.started_at) for r in self._endings(job)):
            yield f"at most once: {job.label} started {starts} times"
