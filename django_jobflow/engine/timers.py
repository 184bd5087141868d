"""Moves delayed jobs to their queues: when they fall due, or when an operator says so."""

from collections.abc import Sequence

from django_jobflow import db
from django_jobflow.db import Session, queries
from django_jobflow.engine import limits, tickets
from django_jobflow.engine.settle import changing
from django_jobflow.errors import InvalidAction
from django_jobflow.rules import lanes
from django_jobflow.rules.counts import read_counts
from django_jobflow.rules.names import FINAL
from django_jobflow.rules.record import Record


def promote(session: Session, due_by: int | None = None) -> set[str]:
    """Queue one page of the jobs that are due. Return the lanes that they are in now."""
    due_by = due_by or db.now()
    if not (ids := queries.lock_head(session, lanes.TIMER, due_by, queries.PAGE)):
        return set()
    moved = [lanes.ticket_for(job, due_by) for job in queries.load(session, ids)]
    used = tickets.move(session, moved)
    tickets.announce(session, used)
    return used


def run_now(node_id: str) -> None:
    """Cut short the delay or backoff of a job, or of those in a pipeline that wait for one."""

    def hurry(session: Session) -> None:
        with changing(session) as flow:
            tree = flow.tree
            hurried: list[Record] = []

            def visit(page: Sequence[Record]) -> list[Record]:
                live = [node for node in page if node.due_at and node.status not in FINAL]
                late = {node.id: node for node in live if (node.due_at or 0) > tree.now}
                for node in late.values():
                    node.due_at = tree.now
                for job_id in tree.withdraw(list(late)):
                    tree.enqueue(lanes.ticket_for(late[job_id], tree.now))
                    hurried.append(late[job_id])
                return [node for node in page if _may_hold_delays(node)]

            tree.descend([tree.lock_around(node_id)], queries.ALL, visit)
            if not hurried:
                raise InvalidAction("Nothing in this run is waiting for a delay or a retry.")
            limits.free(tree, hurried)  # A faster clock may have let one through its gate already.

    db.transact(hurry)


def _may_hold_delays(node: Record) -> bool:
    return bool((node.due_at and node.pending) or read_counts(node.counts).open_callbacks)
