"""What a retry covers, or why there can be none."""

from collections.abc import Sequence

from django_jobflow.db import queries
from django_jobflow.engine.tree import Tree
from django_jobflow.errors import InvalidAction
from django_jobflow.rules import flags
from django_jobflow.rules.counts import read_counts
from django_jobflow.rules.endings import fires
from django_jobflow.rules.names import CHAIN, FINAL, STEP, SUCCEEDED, UNDO, WATCH
from django_jobflow.rules.record import Record, has_steps


class Scope:
    """`tops` are the outermost pipeline that stopped around `node`, or the undos stuck in it."""

    def __init__(self, tree: Tree, node: Record) -> None:
        _check(node)
        path = [node, *pipelines_around(tree, node)]
        top = next((each for each in reversed(path) if each.halt), node)
        outermost = next(each for each in reversed(path) if each.status in FINAL)
        _check_surroundings(tree, outermost)
        self._path = {each.id for each in path}
        self._tolerant = {node.id} if node.status == SUCCEEDED else set()
        self.tops = self._stuck_undos(tree, top) or [top]

    def covers(self, step: Record) -> bool:
        """Whether a step of a reopened pipeline reopens too. Ask from the top down.

        Failures that a batch allowed run again only if the retry was asked for on their account.
        """
        counts = read_counts(step.counts)
        if step.parent_id in self._tolerant and has_steps(step):
            self._tolerant.add(step.id)
        return (
            step.status != SUCCEEDED
            or step.id in self._path
            or _holds_undone(step)
            or (step.id in self._tolerant and counts.succeeded < counts.jobs)
        )

    def _stuck_undos(self, tree: Tree, top: Record) -> list[Record]:
        """An undo covers everything under its pipeline, so only the outermost ones count."""
        stuck: list[Record] = []

        def visit(page: Sequence[Record]) -> list[Record]:
            pipelines = [node for node in page if has_steps(node) and self.covers(node)]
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


def pipelines_around(tree: Tree, node: Record) -> list[Record]:
    """Those that the node is a step of, from the inside out."""
    around = []
    while node.role == STEP and (parent := tree.parent(node)):
        around.append(node := parent)
    return around


def _holds_undone(node: Record) -> bool:
    return bool(node.flags & flags.UNDONE or read_counts(node.counts).undone)


def _check(node: Record) -> None:
    counts = read_counts(node.counts)
    if node.kind == WATCH:
        raise InvalidAction("A watch reports on work outside the queue, so it cannot be retried.")
    if node.status not in FINAL:
        raise InvalidAction(f"The run is still {node.status}, so there is nothing to retry.")
    if node.status == SUCCEEDED and counts.succeeded == counts.jobs and not _holds_undone(node):
        raise InvalidAction("The run succeeded, so there is nothing to retry.")


def _check_surroundings(tree: Tree, outermost: Record) -> None:
    """`outermost` is the last node to reopen: what lies around it stays as it is."""
    node = outermost
    while node.role in (STEP, UNDO) and (around := tree.parent(node)):
        if (node := around).halt and node.status not in FINAL:
            raise InvalidAction("The pipeline is still stopping. Retry it when it has ended.")
    parent = tree.parent(outermost)
    if parent and outermost.role != STEP:
        if not fires(outermost.role, parent.status):
            raise InvalidAction("This callback is not due for the way that its run ended.")
        outermost = parent
    elif parent and (parent.due_at is None or _would_overtake(tree, parent, outermost)):
        raise InvalidAction("The pipeline has not reached this step yet. Retry it when it has.")
    if read_counts(outermost.counts).open_callbacks:
        raise InvalidAction("A callback of this run is unfinished. Retry when it has ended.")


def _would_overtake(tree: Tree, pipeline: Record, step: Record) -> bool:
    """Whether its success would release a later step while an earlier one is running again."""
    if pipeline.kind != CHAIN:
        return False
    pages = tree.children([pipeline], queries.STEPS)
    unfinished = [each for page in pages for each in page if each.status not in FINAL]
    return any(each.position < step.position for each in unfinished) and any(
        each.position > step.position and each.due_at is None for each in unfinished
    )
