"""Goes from one step of a chain to the next in one statement, while its queue is otherwise empty.

While a step runs, the rows around it are read with no lock, and the engine rehearses its success on
those. If it does succeed, the database takes the rehearsed updates, unless one of the rows has
changed. In every other case the outcome is recorded the usual way.
"""

from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import astuple

from django_jobflow import db
from django_jobflow.db import Session, shortcut
from django_jobflow.engine import finish
from django_jobflow.engine.flow import Flow
from django_jobflow.engine.settle import work_off
from django_jobflow.engine.tree import Tree
from django_jobflow.rules import flags, lanes
from django_jobflow.rules.names import CHAIN
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.record import Record

_AHEAD = 32  # steps to read at once, when the last shortcut worked
# Stand-ins for what only the real outcome can tell. No column could hold these by itself.
_STARTED, _ENDED, _RESULT = 2**63, 2**63 + 1, "\0"


class _Rehearsal(NamedTuple):
    job: Record
    sketch: shortcut.Sketch
    nodes: list[Record]  # the next step and then its ancestors, as they will be
    now: int


class Shortcut:
    def __init__(self, worker: str) -> None:
        self.worker = worker
        self.forget()

    def forget(self) -> None:
        self._nodes: dict[str, Record] = {}
        self._versions: dict[str, int] = {}
        self._rehearsal: _Rehearsal | None = None

    def look_ahead(self, job: Record) -> None:
        """Call this once a job has been handed out, alone in its claim."""
        self._rehearsal = None
        success = Outcome(job, "", Event.RETURNED, _STARTED, _ENDED, result=_RESULT)
        if not (job.next_id and _is_plain(success) and db.session().has_shortcut):
            return
        if job.next_id not in self._nodes:
            steps = _AHEAD if self._nodes else 1
            self.forget()
            db.transact(partial(self._read, job, steps), lean=True)
        if nodes := self._around(job):
            with suppress(shortcut.Unforeseen):
                self._rehearsal = self._rehearse(success, nodes)

    def _read(self, job: Record, steps: int, session: Session) -> None:
        wanted = {*filter(None, (job.root_id, job.parent_id))}
        found = shortcut.load(session, wanted, job, steps)
        while found:
            for node, version in found:
                self._nodes[node.id], self._versions[node.id] = node, version
            wanted = {node.parent_id for node, _ in found if node.parent_id} - self._nodes.keys()
            found = shortcut.load(session, wanted) if wanted else []

    def _around(self, job: Record) -> list[Record]:
        """The next step and its ancestors, unless other jobs are likely to be changing those."""
        nodes, node_id = [], job.next_id
        while node_id:
            node = self._nodes.get(node_id)
            if not node or (node.pending > 1 and node.kind != CHAIN):
                return []
            nodes.append(node)
            node_id = node.parent_id
        return nodes

    def _rehearse(self, success: Outcome, nodes: list[Record]) -> _Rehearsal | None:
        flow = Flow(tree := Tree(sketch := shortcut.Sketch(db.connection())))
        tree.assume([job := success.job])
        nodes = tree.keep(nodes)
        finish.apply(flow, [success], self.worker)
        work_off(flow)
        step, released = nodes[0], [(ticket.node_id, ticket.lane) for ticket in tree.tickets]
        if released != [(step.id, lanes.READY + job.queue)] or step.flags & flags.START_FIRST:
            return None
        tree.tickets = []
        tree.flush()
        return _Rehearsal(job, sketch, nodes, tree.now)

    def take(self, outcome: Outcome) -> Record | None:
        """Record a success, and return the next step, now in the same claim; or do nothing."""
        rehearsal, self._rehearsal, step = self._rehearsal, None, None
        try:
            if rehearsal and rehearsal.job is outcome.job and _is_plain(outcome):
                step = db.transact(partial(self._perform, rehearsal, outcome), lean=True)
        finally:
            if not step:
                self.forget()
        return step

    def _perform(self, rehearsal: _Rehearsal, outcome: Outcome, session: Session) -> Record | None:
        job, sketch, nodes, now = rehearsal
        real: dict[object, Any] = {now: db.now(), _RESULT: outcome.result}
        real[_STARTED], real[_ENDED] = outcome.started_at, outcome.ended_at
        params = list(map(real.get, sketch.params, sketch.params, strict=True))
        seen = {node.id: self._versions[node.id] for node in nodes}
        if not shortcut.pass_on(sketch, params, outcome.claim_id, job, nodes[0], seen, session):
            return None
        for node in nodes:
            if node != self._nodes[node.id]:
                self._nodes[node.id] = Record(*[real.get(value, value) for value in astuple(node)])
                self._versions[node.id] += 1
        return self._nodes[nodes[0].id]


def _is_plain(outcome: Outcome) -> bool:
    is_timed = outcome.started_at and outcome.ended_at
    return bool(is_timed and not outcome.report and finish.split([outcome])[0])
