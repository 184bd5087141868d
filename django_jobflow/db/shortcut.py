"""The statements behind `engine.shortcut`, which only PostgreSQL can run."""

from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from typing import Any, NoReturn

from django_jobflow.db import queries
from django_jobflow.db.postgresql import PostgreSQL
from django_jobflow.db.session import CLAIM, NODE, PAUSED, TICKET, Params, Session
from django_jobflow.rules import lanes
from django_jobflow.rules.columns import Columns
from django_jobflow.rules.record import WRITE_ONLY, Record

# Nothing waits for a lock on a node, so the order in which they are taken does not matter.
_PASS_ON = (
    f"WITH ours AS (SELECT FROM {CLAIM} WHERE id = %s AND jobs = %s FOR UPDATE),"
    f" seen AS (SELECT version FROM {NODE} WHERE id = ANY(%s::uuid[])"
    " AND EXISTS (SELECT FROM ours) FOR UPDATE SKIP LOCKED),"
    f" passed AS (UPDATE {CLAIM} SET jobs = %s WHERE id = %s"
    " AND (SELECT count(*) = %s AND sum(version) = %s FROM seen)"
    f" AND NOT EXISTS (SELECT FROM {TICKET} WHERE lane = %s)"
    f" AND NOT EXISTS (SELECT FROM {PAUSED} WHERE name = %s) RETURNING 1)"
)


class Unforeseen(Exception):
    """A sketch was asked to do more than update nodes."""


class Sketch(PostgreSQL):
    """A session that reaches no database. It notes updates of nodes, and hooks."""

    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        self.hooks = []

    def write(self, sql: str, params: Params = ()) -> None:
        if not sql.startswith(f"UPDATE {NODE} "):
            raise Unforeseen
        super().write(sql, params)

    def update_each(self, ids: Sequence[str], columns: Columns) -> None:
        """One by one, since no stand-in could be replaced in values that are packed into text."""
        for node_id, row in zip(ids, columns.rows(), strict=True):
            values = zip(columns.names, row, strict=True)
            known = {k: v for k, v in values if v is not None or k not in WRITE_ONLY}
            self.update_nodes([node_id], Columns(1, known, {}))

    def flush(self) -> NoReturn:
        raise Unforeseen


@lru_cache(maxsize=64)
def _guarded(*updates: str) -> str:
    parts = [
        f"change_{number} AS ({sql} AND EXISTS (SELECT FROM passed))"
        for number, sql in enumerate(updates)
    ]
    return f"{_PASS_ON}, {', '.join(parts)} SELECT 1 FROM passed"


def pass_on(
    sketch: Sketch,
    values: Params,
    claim_id: str,
    job: Record,
    step: Record,
    seen: Mapping[str, int],
    session: Any,
) -> bool:
    """Carry out a sketch with `values`, and put `step` in the place of `job`; or do nothing.

    The claim must list the job alone, the nodes in `seen` must still have those versions, and the
    step's queue must be empty and not paused.
    """
    params = [claim_id, job.id, *session.among("id", seen)[1], step.id, claim_id]
    params += len(seen), sum(seen.values()), lanes.READY + step.queue, step.queue, *values
    if not session.query(_guarded(*sketch.statements), params, is_last=True):
        return False
    for hook in sketch.hooks or ():
        session.on_commit(hook)
    return True


def load(
    session: Session, ids: Collection[str], after: Record | None = None, steps: int = 0
) -> Sequence[tuple[Record, int]]:
    """Nodes and their versions. With `after`, also that many of its next steps, ready to run."""
    among, params = session.among("id", ids)
    select = f"SELECT {queries.runnable(session)}, version FROM {NODE} WHERE"
    sql = f"{select} {among}"
    if after:
        sql += f" UNION ALL {select} parent_id = %s AND position BETWEEN %s AND %s"
        params = [*params, after.parent_id, after.position + 1, after.position + steps]
    return [(Record(*row[:-1]), row[-1]) for row in session.query(sql, params)]
