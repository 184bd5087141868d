"""The nodes that one transaction works on: loaded on demand, changed in memory, written once."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from operator import attrgetter
from uuid import UUID

from msgspec.structs import replace

from django_jobflow import db
from django_jobflow.db import Session, queries
from django_jobflow.db.queries import PAGE, pages
from django_jobflow.engine import events, prune, tickets
from django_jobflow.errors import RunNotFound
from django_jobflow.rules.columns import Columns
from django_jobflow.rules.counts import Ledger, passed_up, read_counts
from django_jobflow.rules.lanes import Ticket
from django_jobflow.rules.names import JOB
from django_jobflow.rules.outcome import Plan
from django_jobflow.rules.record import Record

_id = attrgetter("id")


class Tree:
    """Whoever changes a node must hold the lock on its root, and have its ancestors loaded."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.now = db.now()
        self.nodes: dict[str, Record] = {}
        self.issued: list[str] = []  # jobs that have new tickets
        self.lanes: set[str] = set()  # that have new tickets
        self.tickets: list[Ticket] = []  # that have yet to be stored
        self._stored: dict[str, Record] = {}
        self._assumed: set[str] = set()
        self._ledger = Ledger()

    def keep(self, loaded: Iterable[Record]) -> list[Record]:
        kept = []
        for node in loaded:
            if node.id not in self.nodes:
                self._stored[node.id] = node
                self.nodes[node.id] = replace(node)
            kept.append(self.nodes[node.id])
        return kept

    def assume(self, jobs: list[Record]) -> list[Record]:
        """Take claimed jobs as they were read then. Only columns their holder owns may change."""
        self._assumed.update(map(_id, jobs))
        return self.keep(jobs)

    def lock(self, root_ids: Collection[str]) -> list[Record]:
        return [
            root
            for page in pages(sorted(root_ids))
            for root in self.keep(queries.load(self.session, page, lock=True))
        ]

    def lock_around(self, node_id: str) -> Record:
        """Lock the tree that holds a node, and return the node."""
        found = queries.load(self.session, [node_id])
        if found and self.lock([found[0].root_id or node_id]):
            for node in self.load_with_ancestors([node_id]):
                return node
        raise RunNotFound(f"No run has the id {UUID(node_id)}.")

    def load(self, ids: Collection[str]) -> list[Record]:
        for page in pages([node_id for node_id in ids if node_id not in self.nodes]):
            self.keep(queries.load(self.session, page))
        return [self.nodes[node_id] for node_id in ids if node_id in self.nodes]

    def load_with_ancestors(self, ids: Collection[str]) -> list[Record]:
        nodes = level = self.load(ids)
        while level:
            level = self.load({node.parent_id for node in level if node.parent_id})
        return nodes

    def parent(self, node: Record) -> Record | None:
        return self.nodes[node.parent_id] if node.parent_id else None

    def children(self, parents: Sequence[Record], which: str) -> Iterator[list[Record]]:
        """Pages of children, in order. Past one page, the leaves of each are written and dropped
        when the next is asked for, so change them in the loop or not at all."""
        for group in pages([parent.id for parent in parents]):
            found = queries.children(self.session, group, which, PAGE + 1)
            if len(found) <= PAGE:
                yield self.keep(found)
                continue
            for ids in pages(queries.child_ids(self.session, group, which)):
                known = self.nodes.keys() & ids
                page = self.load(ids)
                yield page
                leaves = [n for n in page if n.kind == JOB and n.counts is None]
                self._drop([n for n in leaves if n.id not in known and n.id in self.nodes])

    def descend(
        self, nodes: Sequence[Record], which: str, visit: Callable[[Sequence[Record]], list[Record]]
    ) -> None:
        """Visit `nodes`, then the children of those that `visit` returns, a level at a time."""
        level = visit(nodes)
        while level:
            parents, level = level, []
            for page in self.children(parents, which):
                level += visit(page)

    def _drop(self, leaves: list[Record]) -> None:
        self._tally(leaves)
        self._write(leaves)
        self._issue()
        for leaf in leaves:
            del self.nodes[leaf.id], self._stored[leaf.id]

    def insert(self, plan: Plan) -> list[Record]:
        """Store unreleased nodes under a loaded one. Return those of the first level."""
        for columns in plan.nodes:
            queries.insert_nodes(self.session, columns)
        for node_id, counts in plan.moves.items():
            self._ledger.move(node_id, counts)
        return self.load(plan.top_ids)

    def delete(self, tops: list[Record]) -> list[str]:
        """Delete nodes that have no ticket and no claim, and all below. Return the ids."""
        self.flush()
        for top in tops:
            assert top.parent_id
            below = read_counts(top.counts)
            self._ledger.move(top.parent_id, passed_up(top, below), -1)
        self._ledger.leave(tops)
        ids = prune.delete_subtrees(self.session, [top.id for top in tops])
        for node_id in self.nodes.keys() & ids:
            del self.nodes[node_id], self._stored[node_id]
        return ids

    def enqueue(self, ticket: Ticket) -> None:
        self.tickets.append(ticket)

    def unclaimed(self, ids: Sequence[str]) -> set[str]:
        """Those of the released jobs that no worker has claimed, nor can until the commit."""
        self._issue()
        return {job for page in pages(ids) for job in queries.lock_tickets(self.session, page)}

    def withdraw(self, ids: Sequence[str]) -> set[str]:
        """Take jobs out of their lanes. Return those that were there."""
        if found := self.unclaimed(ids):
            queries.delete_tickets(self.session, found)
        return found

    def flush(self) -> None:
        self._tally(self.nodes.values())
        self._ledger.post(self.nodes)
        self._write(self.nodes.values())
        self._issue()

    def _issue(self) -> None:
        if self.tickets:
            groups = map(Columns.of, pages(self.tickets))
            self.lanes |= tickets.issue(self.session, groups, len(self.issued))
            self.issued += [ticket.node_id for ticket in self.tickets]
            self.tickets = []

    def _tally(self, nodes: Iterable[Record]) -> None:
        stored = self._stored
        inner = [node for node in nodes if node.parent_id and node != stored[node.id]]
        if inner:
            self._ledger.enter(inner)
            self._ledger.leave([stored[node.id] for node in inner])

    def _write(self, nodes: Iterable[Record]) -> None:
        stored, assumed = self._stored, self._assumed
        groups: defaultdict[object, list[Record]] = defaultdict(list)
        for node in nodes:
            if node != stored[node.id]:
                groups[node.id in assumed, node.kind, node.status].append(node)
        for group in groups.values():
            group.sort(key=_id)
            for page in pages(group):
                ids = [node.id for node in page]
                before = [stored[node_id] for node_id in ids]
                columns = Columns.of(page, before)
                columns.shared["updated_at"] = self.now
                self.session.update_nodes(ids, columns)
                events.written(self.session, page, before)
                stored.update(zip(ids, map(replace, page), strict=True))
