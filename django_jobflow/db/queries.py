"""The engine's frequent statements, which skip the ORM. Each works on a set of rows."""

from collections.abc import Collection, Sequence
from itertools import starmap
from operator import attrgetter
from typing import NamedTuple

from django_jobflow.db.session import (
    ATTEMPT,
    BULK_FROM,
    CHECKPOINT,
    CLAIM,
    NODE,
    PAUSED,
    SLOT,
    TICKET,
    UNIQUE_KEY,
    Session,
    Statement,
    marks,
)
from django_jobflow.rules import flags, lanes
from django_jobflow.rules.columns import Columns
from django_jobflow.rules.outcome import Plan
from django_jobflow.rules.record import LOADED, Record

PAGE = 5_000  # the most rows that one statement names
_DEFAULTS = Columns.of([Record("")]).shared
# Which children to load
ALL = ""
STEPS = " AND position >= 0"
FIRST_STEP = " AND position = 0"
CALLBACKS = " AND position < 0"
_selects: dict[type[Session], str] = {}


def pages[T](items: Sequence[T], size: int = PAGE) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _select(session: Session) -> str:
    if type(session) not in _selects:
        _selects[type(session)] = ", ".join(
            f"{session.id_text(name)} AS _{name}" if name.endswith("id") else name
            for name in LOADED
        )
    return _selects[type(session)]


def runnable(session: Session) -> str:
    """The columns of a job that is to be run."""
    return f"{_select(session)}, CASE WHEN flags & {flags.BULKY} = 0 THEN args END"


def _loading(session: Session, ids: Collection[str], lock: bool) -> Statement:
    among, params = session.among("id", ids)
    tail = f" ORDER BY id{session.for_update}" if lock else session.latest
    return f"SELECT {_select(session)} FROM {NODE} WHERE {among}{tail}", params


def load(session: Session, ids: Collection[str], lock: bool = False) -> list[Record]:
    return list(starmap(Record, session.query(*_loading(session, ids, lock)))) if ids else []


def children(session: Session, ids: Collection[str], which: str, limit: int) -> list[Record]:
    among, params = session.among("parent_id", ids)
    sql = f"SELECT {_select(session)} FROM {NODE} WHERE {among}{which} LIMIT {limit}"
    rows = session.query(sql + session.latest, params)
    return sorted(starmap(Record, rows), key=attrgetter("parent_id", "position"))


def child_ids(session: Session, ids: Collection[str], which: str) -> list[str]:
    among, params = session.among("parent_id", ids)
    sql = f"SELECT {session.id_text('id')} FROM {NODE} WHERE {among}{which}"
    sql += f" ORDER BY parent_id, position{session.latest}"
    return [row[0] for row in session.query(sql, params)]


def steps_from(position: int) -> str:
    return f" AND position >= {position:d}"


def last_position(session: Session, parent_id: str) -> int:
    sql = f"SELECT position FROM {NODE} WHERE parent_id = %s ORDER BY position DESC LIMIT 1"
    return int(session.query(sql + session.latest, [parent_id])[0][0])


def is_small(plan: Plan) -> bool:
    """Whether a plan can be stored in one round trip."""
    return sum([columns.size for columns in plan.nodes]) < BULK_FROM


def insert_nodes(session: Session, columns: Columns) -> None:
    shared = {name: value for name, value in columns.shared.items() if value != _DEFAULTS[name]}
    session.insert(NODE, Columns(columns.size, shared, columns.varying))


def delete_nodes(session: Session, ids: Collection[str]) -> None:
    session.delete(NODE, "id", ids)
    session.delete(ATTEMPT, "node_id", ids)
    delete_checkpoints(session, ids)


def delete_checkpoints(session: Session, ids: Collection[str]) -> None:
    session.delete(CHECKPOINT, "node_id", ids)


def insert_tickets(session: Session, columns: Columns) -> None:
    session.insert(TICKET, columns)


def lock_tickets(session: Session, ids: Collection[str]) -> set[str]:
    """Those of the jobs that no worker has claimed. None can be until the commit."""
    among, params = session.among("node_id", ids)
    sql = f"SELECT {session.id_text('node_id')} FROM {TICKET} WHERE {among}{session.for_update}"
    return {row[0] for row in session.query(sql, params)}


def move_tickets(session: Session, job_ids: Collection[str], lane: str, rank: int) -> None:
    among, params = session.among("node_id", job_ids)
    sql = f"UPDATE {TICKET} SET lane = %s, {session.quote}rank{session.quote} = %s WHERE {among}"
    session.write(sql, [lane, rank, *params])


def delete_tickets(session: Session, ids: Collection[str]) -> None:
    session.delete(TICKET, "node_id", ids)


def take(
    session: Session, claim_id: str, worker_id: str, lane: str, limit: int, is_last: bool
) -> list[Record]:
    """Turn the first tickets of a lane into a claim. Return the jobs in order, with arguments."""
    queue = lanes.queue_of(lane) if lane.startswith((lanes.READY, lanes.SOLO)) else ""
    rows = session.take([lane, queue, limit], claim_id, worker_id, runnable(session), is_last)
    jobs = sorted(starmap(Record, rows), key=attrgetter("due_at", "id"))
    jobs.sort(key=attrgetter("priority"), reverse=True)
    return jobs


def lock_head(session: Session, lane: str, due_by: int | None, limit: int) -> list[str]:
    """The jobs of the first tickets in a timer or gate lane."""
    rank = f"{session.quote}rank{session.quote}"
    due, times = ("", []) if due_by is None else (f" AND {rank} = 0 AND due_at <= %s", [due_by])
    # A timer is seen again at the next poll, but nothing would bring a skipped gate back.
    lock = session.for_update if due_by is None else session.skip_locked
    sql = (
        f"SELECT {session.id_text('node_id')} FROM {TICKET} WHERE lane = %s{due}"
        f" ORDER BY {rank}, due_at LIMIT %s{lock}"
    )
    return [row[0] for row in session.query(sql, [lane, *times, limit])]


def lock_claims(
    session: Session, ids: Collection[str], roots: Collection[str] = (), nodes: Collection[str] = ()
) -> tuple[dict[str, set[str]], list[Record]]:
    """Lock claims and then roots. Return the jobs of each claim, and the roots and other nodes."""
    among, params = session.among("id", ids)
    sql = (
        f"SELECT {session.id_text('id')} AS _id, jobs FROM {CLAIM}"
        f" WHERE {among} ORDER BY id{session.for_update}"
    )
    loads = [
        _loading(session, some, lock) for some, lock in ((roots, True), (nodes, False)) if some
    ]
    claims, *loaded = session.query_all([(sql, params), *loads])
    records = [Record(*row) for rows in loaded for row in rows]
    return {claim_id: set(jobs.split(",")) for claim_id, jobs in claims}, records


def free_keys(session: Session, digests: Sequence[str | None]) -> None:
    session.write(f"DELETE FROM {UNIQUE_KEY} WHERE digest IN ({marks(digests)})", digests)


def shrink_claim(session: Session, claim_id: str, ids: Collection[str]) -> None:
    if ids:
        session.write(f"UPDATE {CLAIM} SET jobs = %s WHERE id = %s", [",".join(ids), claim_id])
    else:
        session.write(f"DELETE FROM {CLAIM} WHERE id = %s", [claim_id])


class Survey(NamedTuple):
    lanes: list[str]  # that a worker can claim from now
    timer_at: int | None  # when the next delayed job is due
    slot_at: int | None  # when a limit next has room


def survey(session: Session) -> Survey:
    rank = f"{session.quote}rank{session.quote}"
    rows = session.query(
        f"SELECT lane, 0 FROM ({session.lanes_sql(lanes.SOLO, 'r')}) AS used"
        f" WHERE SUBSTR(lane, {len(lanes.READY) + 1}) NOT IN (SELECT name FROM {PAUSED})"
        # MIN() would read every timer if the table's statistics said that there are few.
        f" UNION ALL SELECT '{lanes.TIMER}', (SELECT due_at FROM {TICKET}"
        f" WHERE lane = '{lanes.TIMER}' AND {rank} = 0 ORDER BY due_at LIMIT 1)"
        f" UNION ALL SELECT '{lanes.GATE}', (SELECT free_at FROM {SLOT}"
        " WHERE free_at IS NOT NULL ORDER BY free_at LIMIT 1)"
    )
    found = {row[0]: row[1] for row in rows}
    timer_at, slot_at = found.pop(lanes.TIMER), found.pop(lanes.GATE)
    return Survey(list(found), timer_at, slot_at)
