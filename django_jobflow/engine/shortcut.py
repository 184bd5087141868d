"""Goes from one step of a chain to the next in one statement, while its queue is otherwise empty.

The rows that the step's success will need are read while it runs, with no lock. The engine then
works on those as ever, and the database takes the result only if none of them has changed.
"""

from functools import partial

from django_jobflow import db
from django_jobflow.db import Session, shortcut
from django_jobflow.engine import finish
from django_jobflow.engine.flow import Flow
from django_jobflow.engine.settle import work_off
from django_jobflow.engine.tree import Tree
from django_jobflow.rules import flags, lanes
from django_jobflow.rules.names import CHAIN
from django_jobflow.rules.outcome import Outcome
from django_jobflow.rules.record import Record

_AHEAD = 32  # steps to read at once, when the last shortcut worked


class Shortcut:
    def __init__(self) -> None:
        self._nodes: dict[str, Record] = {}
        self._versions: dict[str, int] = {}

    def forget(self) -> None:
        self._nodes, self._versions = {}, {}

    def look_ahead(self, job: Record) -> None:
        """Call this once a job has been handed out, alone in its claim."""
        if not job.next_id or job.next_id in self._nodes:
            return
        steps = _AHEAD if self._nodes else 1
        self.forget()
        if db.session().has_shortcut:
            db.transact(partial(self._read, job, steps), lean=True)

    def _read(self, job: Record, steps: int, session: Session) -> None:
        wanted = {*filter(None, (job.root_id, job.parent_id))}
        found = shortcut.load(session, wanted, job, steps)
        while found:
            for node, version in found:
                self._nodes[node.id], self._versions[node.id] = node, version
            wanted = {node.parent_id for node, _ in found if node.parent_id} - self._nodes.keys()
            found = shortcut.load(session, wanted) if wanted else []

    def take(self, outcome: Outcome, worker: str) -> Record | None:
        """Record a success, and return the next step, now in the same claim; or do nothing."""
        nodes, step = self._around(outcome.job), None
        try:
            if nodes and not finish.split([outcome])[1]:
                step = db.transact(partial(self._take, outcome, worker, nodes), lean=True)
        except shortcut.Unforeseen:
            pass
        finally:
            if not step:
                self.forget()
        return step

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

    def _take(
        self, outcome: Outcome, worker: str, nodes: list[Record], session: Session
    ) -> Record | None:
        flow = Flow(tree := Tree(sketch := shortcut.Sketch(session.connection)))
        job, step = tree.assume([outcome.job])[0], tree.keep(nodes)[0]
        finish.apply(flow, [outcome], worker)
        work_off(flow)
        released = [(ticket.node_id, ticket.lane) for ticket in tree.tickets]
        if released != [(step.id, lanes.READY + job.queue)] or step.flags & flags.START_FIRST:
            return None
        tree.tickets = []
        tree.flush()
        seen = {node.id: self._versions[node.id] for node in nodes}
        if not shortcut.pass_on(sketch, outcome.claim_id, job, step, seen, session):
            return None
        for old in nodes:
            self._nodes[old.id] = new = tree.nodes[old.id]
            self._versions[old.id] += new != old
        return step
