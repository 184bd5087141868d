"""The statements behind limits, which run for every limited job."""

from collections.abc import Collection, Sequence

from django.db.models.constants import OnConflict

from django_jobflow.db.session import SLOT, Session, marks

LOCK = "django_jobflow_lock"


def lock(session: Session, name: str) -> None:
    ops = session.connection.ops
    while not session.query(f"SELECT 1 FROM {LOCK} WHERE name = %s{session.for_update}", [name]):
        insert = ops.insert_statement(OnConflict.IGNORE)
        unless = ops.on_conflict_suffix_sql([], OnConflict.IGNORE, [], [])
        session.write(f"{insert} {LOCK} (name) VALUES (%s) {unless}", [name])


def held_by(session: Session, job_ids: Collection[str]) -> Sequence[tuple[int, str, int | None]]:
    """The id, gate and `free_at` of each slot of the jobs."""
    among, params = session.among("node_id", job_ids)
    sql = f"SELECT id, gate, free_at FROM {SLOT} WHERE {among}{session.latest}"
    return session.query(sql, params)


def set_free_at(session: Session, ids: Collection[int], at: int) -> None:
    session.write(f"UPDATE {SLOT} SET free_at = %s WHERE id IN ({marks(ids)})", [at, *ids])


def delete_free(session: Session, now: int, limit: int) -> set[str]:
    """Delete slots whose time is up. Return their gates."""
    sql = f"SELECT id, gate FROM {SLOT} WHERE free_at <= %s ORDER BY free_at LIMIT %s"
    if freed := {row[0]: row[1] for row in session.query(sql, [now, limit])}:
        session.write(f"DELETE FROM {SLOT} WHERE id IN ({marks(freed)})", list(freed))
    return set(freed.values())


def taken(session: Session, gate: str, now: int) -> int:
    sql = f"SELECT COUNT(*) FROM {SLOT} WHERE gate = %s AND COALESCE(free_at, %s) > %s"
    return int(session.query(sql, [gate, now + 1, now])[0][0])
