"""Reopens a run that did not succeed, so that it resumes where it stopped."""

from collections import defaultdict
from collections.abc import Sequence
from uuid import UUID

from django_jobflow import db
from django_jobflow.db import Session, queries
from django_jobflow.engine import unique
from django_jobflow.engine.retry_scope import Scope, pipelines_around
from django_jobflow.engine.settle import changing
from django_jobflow.engine.tree import Tree
from django_jobflow.errors import InvalidAction
from django_jobflow.rules import flags
from django_jobflow.rules.names import CHAIN, FINAL, JOB, RUNNING, STEP, UNDO, WAITING
from django_jobflow.rules.record import SECOND, Record, change_spec, has_steps, read_spec

_OF_ONE_RUN = flags.SYNC | flags.ALONE


def retry(node_id: str) -> str:
    """Return the node's id or, if an undone job will now add it anew, that of what reopened."""

    def resume(session: Session) -> str:
        with changing(session) as flow:
            node = flow.tree.lock_around(node_id)
            scope = Scope(flow.tree, node)
            _Reopening(flow.tree, scope).run()
            flow.release(scope.tops)
            return node.id if node.id in flow.tree.nodes else scope.tops[0].id

    return db.transact(resume)


class _Reopening:
    def __init__(self, tree: Tree, scope: Scope) -> None:
        self.tree, self.scope = tree, scope
        self._top_ids = {top.id for top in scope.tops}
        self._afresh: set[str] = set()  # Nodes that start over, as if they had never run.
        self._obsolete: list[str] = []
        self._grown: list[Record] = []

    def run(self) -> None:
        tree, tops = self.tree, self.scope.tops
        around = [node for top in tops for node in pipelines_around(tree, top)]
        ended = [node for node in around if node.status in FINAL]
        tree.descend(tops, queries.ALL, self._visit)
        for node in around if ended else ():
            self._open(node)
            node.status, node.started_at = RUNNING, node.started_at or tree.now
        for page in tree.children(ended, queries.CALLBACKS):
            tree.descend(page, queries.ALL, self._visit)
        tree.delete(tree.load(self._obsolete))
        self._drop_additions()

    def _visit(self, page: Sequence[Record]) -> list[Record]:
        reopened, fresh_jobs = [], []
        for node in page:
            is_callback = node.role != STEP and node.id not in self._top_ids
            if is_callback and (node.role == UNDO or node.flags & flags.CALLS_FAILED):
                self._obsolete.append(node.id)
                continue
            if is_callback or node.flags & flags.UNDONE or node.parent_id in self._afresh:
                self._afresh.add(node.id)
                fresh_jobs.append(node.id)
            elif not self.scope.covers(node):
                continue
            if node.counts or node.flags & flags.HAS_CALLBACKS:
                reopened.append(node)
            if node.flags & flags.GROWN:
                self._grown.append(node)
            self._open(node)
            self._reset(node)
        if fresh_jobs:
            queries.delete_checkpoints(self.tree.session, fresh_jobs)
        return reopened

    def _open(self, node: Record) -> None:
        if node.status not in FINAL:
            return
        node.status, node.finished_at = WAITING, None
        node.flags &= ~_OF_ONE_RUN
        if node.role == STEP and (parent := self.tree.parent(node)):
            parent.pending += 1
        digest = node.flags & flags.UNIQUE and read_spec(node.spec).unique_key
        if digest and (twin := unique.take(self.tree.session, digest, node.id)):
            raise InvalidAction(
                f"{node.name} is unique, and its twin {UUID(twin)} is unfinished."
                " Wait for that run, or cancel it first."
            )

    def _reset(self, node: Record) -> None:
        afresh = node.id in self._afresh
        if node.spec or afresh:
            spec = read_spec(node.spec)
            lifetime = spec.expires_after
            change_spec(
                node,
                expires_at=None if lifetime is None else self.tree.now + round(lifetime * SECOND),
                # A delay that has been served is not served again.
                delay=spec.delay if afresh or not node.started_at else None,
                epoch=spec.epoch + (afresh and node.tries > 0),
                unknown_since=None,
            )
        node.due_at = node.halt = node.cause_id = node.failed_at = node.report = None
        node.stop = node.failed_tries = node.losses = 0
        if node.error_type:
            node.error, node.error_type = "", None
        if afresh:
            node.flags &= ~(flags.UNDONE | flags.UNCERTAIN | flags.CONTINUED)
        if node.kind == JOB:
            node.result = ""
        if afresh or not has_steps(node):
            node.started_at = None

    def _drop_additions(self) -> None:
        """A job that starts over will add and return its work again."""
        tree = self.tree
        levels: defaultdict[int, list[Record]] = defaultdict(list)
        for node in self._grown if self._afresh else ():
            levels[node.depth].append(node)
        for depth in sorted(levels):
            parents = [node for node in levels[depth] if node.id in tree.nodes]
            ids = [step.id for page in tree.children(parents, queries.STEPS) for step in page]
            kept: dict[str | None, list[Record]] = {parent.id: [] for parent in parents}
            dropped = []
            for step in tree.load(ids):
                if self._afresh.isdisjoint(read_spec(step.spec).added_by):
                    kept[step.parent_id].append(step)
                else:
                    tree.nodes[step.parent_id or ""].pending -= step.status not in FINAL
                    self._afresh.add(step.id)  # What it added in turn comes later in the list.
                    dropped.append(step)
            tree.delete(dropped)
            for parent in parents:
                _close_gaps(parent, kept[parent.id])


def _close_gaps(parent: Record, steps: list[Record]) -> None:
    for position, step in enumerate(steps):
        step.position = position
        if parent.kind == CHAIN:
            step.next_id = steps[position + 1].id if position + 1 < len(steps) else None
