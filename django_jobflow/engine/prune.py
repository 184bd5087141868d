"""Deletes finished trees."""

from collections.abc import Iterator, Sequence
from functools import partial
from uuid import UUID

from django.db.models import Q

from django_jobflow import db
from django_jobflow.db import Session, queries
from django_jobflow.errors import InvalidAction, RunNotFound
from django_jobflow.models import Node, Tally
from django_jobflow.rules.counts import read_counts
from django_jobflow.rules.names import FINAL
from django_jobflow.rules.record import SECOND, Record

_ROOTS = 1_000  # looked at in one transaction
_TALLIES_FOR = 2 * 86_400 * SECOND


def forget(node_id: str) -> None:
    def delete(session: Session) -> None:
        if not (found := queries.load(session, [node_id], lock=True)):
            raise RunNotFound(f"No run has the id {UUID(node_id)}.")
        if found[0].parent_id:
            raise InvalidAction("This is part of a pipeline. Only a whole run can be deleted.")
        if found[0].status not in FINAL:
            raise InvalidAction(f"The run is still {found[0].status}. Cancel it first.")
        if not _is_over(found[0]):
            raise InvalidAction("A callback of this run is unfinished. Wait for it, or cancel it.")
        delete_subtrees(session, [node_id])

    db.transact(delete)


def prune(older_than: float) -> Iterator[int]:
    """Delete the runs that ended more than that many seconds ago. Yield each commit's count."""
    cutoff = db.now() - round(older_than * SECOND)
    roots = Node.objects.using(db.alias()).filter(
        parent_id=None, created_at__lte=cutoff, finished_at__lte=cutoff, status__in=FINAL
    )
    position = Q()
    while page := list(
        roots.filter(position).order_by("created_at").values_list("id", "created_at")[:_ROOTS]
    ):
        ids = [db.key(node_id) for node_id, _ in page]
        kept: list[str] = []
        while ids:
            deleted, spared, ids = db.transact(partial(_prune_some, ids, cutoff))
            kept += spared
            yield deleted
        position = Q(created_at__gte=page[-1][1])
        roots = roots.exclude(pk__in=kept) if kept else roots


def _prune_some(ids: list[str], cutoff: int, session: Session) -> tuple[int, list[str], list[str]]:
    """Delete about a page of nodes. Return the count of trees, those spared, those not reached."""
    doomed, spared, size = [], [], 0
    roots = queries.load(session, ids, lock=True)
    while roots and size < queries.PAGE:
        root = roots.pop()
        if _is_over(root) and (root.finished_at or 0) <= cutoff:
            doomed.append(root.id)
            size += 1 + read_counts(root.counts).jobs
        else:
            spared.append(root.id)
    delete_subtrees(session, doomed)
    return len(doomed), spared, [root.id for root in roots]


def _is_over(root: Record) -> bool:
    return root.status in FINAL and not read_counts(root.counts).open_callbacks


def delete_subtrees(session: Session, ids: Sequence[str]) -> list[str]:
    deleted: list[str] = []
    while ids:
        deleted += ids
        below: list[str] = []
        for page in queries.pages(ids):
            below += queries.child_ids(session, page, queries.ALL)
            queries.delete_nodes(session, page)
        ids = below
    return deleted


def prune_tallies() -> None:
    db.session().objects(Tally).filter(at__lt=db.now() - _TALLIES_FOR).delete()
