"""Asks the engine, with no lock and no write, what a retry would do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from django_jobflow import db
from django_jobflow.admin.cards import Card, rows
from django_jobflow.admin.diagram import Box, draw
from django_jobflow.admin.links import Links
from django_jobflow.db.queries import pages
from django_jobflow.engine.retry_scope import Scope
from django_jobflow.engine.tree import Tree
from django_jobflow.errors import RunNotFound
from django_jobflow.models import Node
from django_jobflow.rules import flags
from django_jobflow.rules.names import SUCCEEDED
from django_jobflow.rules.record import Record

_LISTED = 12
_PARENTS = 500  # in one query
Visit = Callable[[Sequence[Record]], list[Record]]


class _Upwards(Tree):
    """Enough to learn whether a retry is allowed, which does not depend on what lies below."""

    def descend(self, nodes: Sequence[Record], which: str, visit: Visit) -> None:
        pass


class _Outline(Tree):
    """Passes over the steps that have no steps, so a wide batch of jobs is not loaded."""

    def descend(self, nodes: Sequence[Record], which: str, visit: Visit) -> None:
        inner = rows().filter(position__gte=0, counts__isnull=False).values_list("pk", flat=True)
        while parents := [node.id for node in visit(nodes)]:
            found = [inner.filter(parent_id__in=page) for page in pages(parents, _PARENTS)]
            nodes = self.load([db.key(node_id) for page in found for node_id in page])


def _scope(tree: Tree, node: Node) -> Scope:
    for record in tree.load_with_ancestors([db.key(node.id)]):
        return Scope(tree, record)
    raise RunNotFound(f"No run has the id {node.id}.")


def check(node: Node) -> None:
    """Raise the engine's reason, if it would refuse to retry this node."""
    _scope(_Upwards(db.session()), node)


@dataclass
class Resumption:
    top: Card
    listed: list[Card] = field(default_factory=list)  # the first of the jobs that run
    again: int = 0
    kept: int = 0
    is_exact: bool = True  # Steps that were not read may hold failures that are allowed to stay.

    @property
    def unlisted(self) -> int:
        return self.again - len(self.listed)


def resumptions(node: Node, links: Links) -> list[Resumption]:
    tree = _Outline(db.session())
    scope = _scope(tree, node)
    found = []
    for top in rows().filter(pk__in=[top.id for top in scope.tops[:_LISTED]]):
        box = draw(top, links)
        tree.load([db.key(each.node.id) for each in box.walk()])
        found.append(_describe(box, lambda step: scope.covers(tree.nodes[db.key(step.node.id)])))
        found[-1].is_exact |= top.id == node.id and node.status == SUCCEEDED
    return found


def _describe(top: Box, covers: Callable[[Box], bool]) -> Resumption:
    found, stack = Resumption(top.card), [top]
    while stack:
        box = stack.pop()
        if not covers(box):
            found.kept += box.card.counts.succeeded
        elif not box.card.has_steps or box.node.flags & flags.UNDONE:
            found.listed.append(box.card)
            found.again += 1
        else:
            stack += reversed(box.steps)
            unread = box.undrawn
            kept = max(0, unread.succeeded - unread.undone)
            found.kept += kept
            found.again += unread.jobs - kept
            if unread.jobs > box.size - len(box.steps):
                found.is_exact &= not (unread.failed or unread.expired or unread.cancelled)
    del found.listed[_LISTED:]
    return found
