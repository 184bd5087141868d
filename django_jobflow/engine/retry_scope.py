"""Where a retry begins, or why there can be none."""

from collections.abc import Sequence

from django_jobflow.db import queries
from django_jobflow.engine.tree import Tree
from django_jobflow.errors import InvalidAction
from django_jobflow.rules import flags
from django_jobflow.rules.counts import read_counts
from django_jobflow.rules.endings import fires
from django_jobflow.rules.names import FINAL, STEP, SUCCEEDED, UNDO, WATCH
from django_jobflow.rules.record import Record


def find(tree: Tree, node: Record) -> list[Record]:
    """The nodes to reopen: the outermost one that stopped with `node`, or an undo that is stuck."""
    _check(node)
    top = node
    while top.role == STEP and (parent := tree.parent(top)) and parent.halt:
        if parent.flags & flags.ALLOWS_FAILURES and parent.status not in FINAL:
            break
        top = parent
    if top.status not in FINAL:
        raise InvalidAction("The pipeline is still stopping. Retry it when it has ended.")
    above = ended_above(tree, top)
    if any(pipeline.halt and pipeline.flags & flags.UNDOES for pipeline in above):
        raise InvalidAction("The pipeline around this run was undone. Retry that pipeline.")
    outermost = above[-1] if above else top
    if outermost.role != STEP and (host := tree.parent(outermost)):
        if host.status not in FINAL or not fires(outermost.role, host.status):
            raise InvalidAction("This callback is not due for the way that its run ended.")
        outermost = host
    if read_counts(outermost.counts).open_callbacks:
        raise InvalidAction("A callback of this run is unfinished. Retry when it has ended.")
    return _stuck_undos(tree, top) or [top]


def _check(node: Record) -> None:
    counts = read_counts(node.counts)
    if node.kind == WATCH:
        raise InvalidAction("A watch reports on work outside the queue, so it cannot be retried.")
    if node.status not in FINAL:
        raise InvalidAction(f"The run is still {node.status}, so there is nothing to retry.")
    undone = counts.undone or node.flags & flags.UNDONE
    if node.status == SUCCEEDED and counts.succeeded == counts.jobs and not undone:
        raise InvalidAction("The run succeeded, so there is nothing to retry.")


def ended_above(tree: Tree, node: Record) -> list[Record]:
    """The pipelines that must reopen with a step, from the inside out."""
    above = []
    while node.role == STEP and (parent := tree.parent(node)) and parent.status in FINAL:
        above.append(node := parent)
    return above


def _stuck_undos(tree: Tree, top: Record) -> list[Record]:
    """An undo covers everything under its pipeline, so only the outermost ones count."""
    stuck: list[Record] = []

    def visit(page: Sequence[Record]) -> list[Record]:
        pipelines = [node for node in page if node.halt]
        undoers = [node for node in pipelines if node.flags & flags.UNDOES]
        undos = {
            child.parent_id: child
            for children in tree.children(undoers, queries.CALLBACKS)
            for child in children
            if child.role == UNDO
        }
        stuck.extend(undo for undo in undos.values() if undo.status != SUCCEEDED)
        return [node for node in pipelines if node.id not in undos]

    tree.descend([top], queries.STEPS, visit)
    return stuck
