"""Dispatches the occurrences of schedules. The lock on a schedule's row makes each happen once.

Rows of schedules that this process does not declare are left alone: during a deploy they belong
to the other version. If two versions give one schedule different rules, the process that started
last decides, for as long as some process keeps confirming its rule.
"""

import logging
from functools import partial
from uuid import UUID

from django_jobflow import db
from django_jobflow.db import Session, queries
from django_jobflow.definition.schedule import Declaration, declared
from django_jobflow.definition.timing import latest
from django_jobflow.engine.dispatch import dispatch
from django_jobflow.errors import InvalidAction
from django_jobflow.models import Schedule
from django_jobflow.models.fields import to_datetime, to_micros
from django_jobflow.rules.names import FINAL
from django_jobflow.rules.record import SECOND

logger = logging.getLogger("django_jobflow.schedules")
_LOOK_EVERY = 5 * SECOND
_CONFIRM_EVERY = 30 * SECOND
_ABANDONED_AFTER = 3 * _CONFIRM_EVERY


class Scheduler:
    def __init__(self) -> None:
        self._look_at = 0
        self._seen: set[str] = set()

    def tick(self) -> None:
        """Dispatch what is due. Between occurrences, this reads once in a few seconds."""
        if not (schedules := declared()) or (now := db.now()) < self._look_at:
            return
        rows = {row.name: row for row in db.session().objects(Schedule)}
        self._look_at = now + _LOOK_EVERY
        for each in schedules:
            try:
                row = rows.get(each.name)
                if row is None or self._needs_writing(each, row, now):
                    row = db.transact(partial(self._advance, each))
            except Exception:
                logger.exception("The schedule %r failed, and will be tried again.", each.name)
                continue
            self._seen.add(each.name)
            if row.rule == each.rule and not row.paused:
                self._look_at = min(self._look_at, to_micros(row.next_at))

    def _decides(self, each: Declaration, row: Schedule, now: int) -> bool:
        abandoned = now - to_micros(row.confirmed_at) > _ABANDONED_AFTER
        return row.rule == each.rule or each.name not in self._seen or abandoned

    def _needs_writing(self, each: Declaration, row: Schedule, now: int) -> bool:
        stale = row.rule != each.rule or now - to_micros(row.confirmed_at) > _CONFIRM_EVERY
        return self._decides(each, row, now) and (stale or _is_due(row, now))

    def _advance(self, each: Declaration, session: Session) -> Schedule:
        row, now = _lock(session, each), db.now()
        if not self._decides(each, row, now):
            return row
        if row.rule != each.rule:
            # The new rule also covers the time for which the old one is overdue.
            _restart(row, each, min(now, to_micros(row.next_at) - 1))
        if _is_due(row, now):
            occurrence = latest(each.timing, to_micros(row.next_at), now)
            if _is_blocked(session, each, row):
                logger.info("The schedule %r skips a turn: its last run is unfinished.", each.name)
            else:
                _dispatch(each, row, occurrence)
            _restart(row, each, now)
        row.confirmed_at = to_datetime(now)
        row.save(using=db.alias())
        return row


def set_paused(name: str, paused: bool) -> None:
    """The occurrences that fall in a pause are not made up for."""
    each = _find(name)

    def change(session: Session) -> None:
        row = _lock(session, each)
        if row.paused and not paused:
            _restart(row, each, db.now())
        row.paused = paused
        row.save(using=db.alias())

    db.transact(change)


def run_now(name: str) -> UUID:
    """Dispatch an extra occurrence, even of a paused schedule. Return the id of its run."""
    each = _find(name)

    def start(session: Session) -> UUID:
        row = _lock(session, each)
        if _is_blocked(session, each, row):
            raise InvalidAction(
                f"The last run of {each.name!r} is unfinished. Wait for it, or cancel it."
            )
        run_id = _dispatch(each, row, db.now())
        row.save(using=db.alias())
        return run_id

    return db.transact(start)


def _find(name: str) -> Declaration:
    for each in declared():
        if each.name == name.strip():
            return each
    raise InvalidAction(f"No schedule named {name!r} is declared.")


def _lock(session: Session, each: Declaration) -> Schedule:
    """A schedule that is seen for the first time starts with its next occurrence."""
    rows = session.objects(Schedule).filter(name=each.name)
    if not rows.exists():
        now = db.now()
        new = Schedule(each.name, each.rule, next_at=each.timing.after(now), confirmed_at=now)
        rows.bulk_create([new], ignore_conflicts=True)
    return rows.select_for_update().get()


def _restart(row: Schedule, each: Declaration, after: int) -> None:
    row.rule, row.next_at = each.rule, to_datetime(each.timing.after(after))


def _is_due(row: Schedule, now: int) -> bool:
    return not row.paused and to_micros(row.next_at) <= now


def _is_blocked(session: Session, each: Declaration, row: Schedule) -> bool:
    if each.overlap or not row.last_run_id:
        return False
    return any(run.status not in FINAL for run in queries.load(session, [db.key(row.last_run_id)]))


def _dispatch(each: Declaration, row: Schedule, occurrence: int) -> UUID:
    run_id = UUID(dispatch(each.job, scheduled_for=occurrence).id)
    row.last_at, row.last_run_id = to_datetime(occurrence), run_id
    return run_id
