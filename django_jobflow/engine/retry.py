"""Reopens a run that did not succeed, so that it resumes where it stopped."""

from collections.abc import Sequence
from uuid import UUID

from django_jobflow import db
from django_jobflow.db import Session, queries
from django_jobflow.engine import retry_scope, unique
from django_jobflow.engine.flow import Flow
from django_jobflow.engine.settle import changing
from django_jobflow.errors import InvalidAction
from django_jobflow.rules import flags
from django_jobflow.rules.counts import read_counts
from django_jobflow.rules.names import CHAIN, FINAL, JOB, RUNNING, STEP, SUCCEEDED, UNDO, WAITING
from django_jobflow.rules.record import SECOND, Record, change_spec, has_steps, read_spec

_OF_ONE_RUN = flags.SYNC | flags.ALONE


def retry(node_id: str) -> None:
    def resume(session: Session) -> None:
        with changing(session) as flow:
            tops = retry_scope.find(flow.tree, flow.tree.lock_around(node_id))
            reopening = _Reopening(flow, tops)
            reopening.run()
            flow.release(tops)

    db.transact(resume)


class _Reopening:
    def __init__(self, flow: Flow, tops: list[Record]) -> None:
        self.tree, self.tops = flow.tree, tops
        self._all_failures = all(top.status == SUCCEEDED for top in tops)
        self._afresh: set[str] = set()  # Nodes that start over, as if they had never run.
        self._obsolete: list[Record] = []
        self._grown: list[Record] = []

    def run(self) -> None:
        tree = self.tree
        ancestors = [node for top in self.tops for node in retry_scope.ended_above(tree, top)]
        tree.descend(self.tops, queries.ALL, self._visit)
        for node in ancestors:
            self._open(node)
            node.status = RUNNING
        for page in tree.children(ancestors, queries.CALLBACKS):
            tree.descend(page, queries.ALL, self._visit)
        tree.delete(tree.load([node.id for node in self._obsolete]))
        for node in self._grown:
            if node.id in tree.nodes:
                self._drop_additions(node)

    def _visit(self, page: Sequence[Record]) -> list[Record]:
        reopened, fresh_jobs = [], []
        for node in page:
            is_top = any(node is top for top in self.tops)
            if not is_top and (node.role == UNDO or node.flags & flags.CALLS_FAILED):
                self._obsolete.append(node)
                continue
            if (
                node.flags & flags.UNDONE
                or (node.role != STEP and not is_top)
                or node.parent_id in self._afresh
            ):
                self._afresh.add(node.id)
                fresh_jobs.append(node.id)
            elif not is_top and not self._holds_work(node):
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

    def _holds_work(self, node: Record) -> bool:
        counts = read_counts(node.counts)
        failures = self._all_failures and counts.succeeded < counts.jobs
        return node.status != SUCCEEDED or failures or counts.undone > 0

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

    def _drop_additions(self, parent: Record) -> None:
        """A job that starts over will add and return its work again."""
        tree = self.tree
        ids = [step.id for page in tree.children([parent], queries.STEPS) for step in page]
        kept = []
        for step in tree.load(ids):
            if self._afresh.isdisjoint(read_spec(step.spec).added_by):
                kept.append(step)
            else:
                parent.pending -= step.status not in FINAL
                self._afresh.add(step.id)
        kept_ids = {step.id for step in kept}
        self._afresh.update(tree.delete(tree.load([i for i in ids if i not in kept_ids])))
        for position, step in enumerate(kept):
            step.position = position
            if parent.kind == CHAIN:
                step.next_id = kept[position + 1].id if position + 1 < len(kept) else None
