"""Collects new nodes into a plan, at little memory for each."""

from operator import attrgetter

from django_jobflow.rules.columns import Columns
from django_jobflow.rules.counts import Ledger
from django_jobflow.rules.lanes import Ticket, ticket_for
from django_jobflow.rules.outcome import Plan
from django_jobflow.rules.record import Record

_CHUNK = 5_000
_BLANK = [Record("")]
_parent_id = attrgetter("parent_id")


class Draft:
    def __init__(self, now: int) -> None:
        self.now = now
        self.plan = Plan()
        self._parents: dict[str, Record] = {}
        self._leaves: list[Record] = []
        self._tickets: list[Ticket] = []
        self._ledger = Ledger()

    def add_parent(self, node: Record) -> None:
        """Add a node that has children. It may still be changed."""
        self._parents[node.id] = node

    def add_leaf(self, node: Record) -> None:
        self._leaves.append(node)
        if len(self._leaves) == _CHUNK:
            self._pack(self._leaves)
            self._leaves = []

    def enqueue(self, job: Record) -> None:
        self._tickets.append(ticket_for(job, self.now))

    def _pack(self, nodes: list[Record]) -> None:
        if nodes:
            if inner := list(filter(_parent_id, nodes)):
                self._ledger.enter(inner)
            self.plan.nodes.append(Columns.of(nodes, _BLANK if len(nodes) == 1 else ()))
        if self._tickets:
            self.plan.tickets.append(Columns.of(self._tickets))
            self._tickets = []

    def close(self) -> Plan:
        self._pack(self._leaves)
        if parents := list(self._parents.values()):
            self._ledger.enter(parents)
        self.plan.moves = self._ledger.post(self._parents)
        for start in range(0, len(parents), _CHUNK):
            self.plan.nodes.append(Columns.of(parents[start : start + _CHUNK]))
        return self.plan
