import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from django.db import Error

from django_jobflow.db.session import TICKET, Session, marks
from django_jobflow.rules.columns import Columns

_LOCK_WAIT_TIMEOUT, _DEADLOCK, _RECORD_CHANGED = 1205, 1213, 1020
_ROWS, _CHARACTERS = 200, 1_000_000  # in one statement, which max_allowed_packet bounds


class MySQL(Session):
    clock_sql = "SELECT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))"
    quote = "`"
    _idle_limited = False

    def atomic[T](self, work: Callable[[Session], T]) -> T:
        try:
            return super().atomic(work)
        finally:
            # No limit applies to one transaction alone, so the session's own is put back.
            if self._idle_limited and self.connection.connection:
                with suppress(Error):
                    self.write("SET SESSION wait_timeout = DEFAULT")

    def begin(self) -> None:
        if self.own and not self._reads_committed:
            self.write("SET TRANSACTION ISOLATION LEVEL READ COMMITTED")

    @property
    def _reads_committed(self) -> bool:
        return bool(self.connection.isolation_level == "read committed")

    @property
    def latest(self) -> str:
        return "" if self.own or self._reads_committed else self.for_update

    def limit_idle_time(self) -> None:
        if not self._idle_limited:
            self.write("SET SESSION wait_timeout = %s", [math.ceil(self.idle_limit)])
            self._idle_limited = True

    def is_conflict(self, error: Error) -> bool:
        return bool(error.args) and error.args[0] in (
            _LOCK_WAIT_TIMEOUT,
            _DEADLOCK,
            _RECORD_CHANGED,
        )

    def update_each(self, ids: Sequence[str], columns: Columns) -> None:
        for part in _parts(list(zip(ids, *columns.varying.values(), strict=True))):
            part_ids, *values = zip(*part, strict=True)
            each = marks(part)
            pick = f"ELT(FIELD(id, {each}), {each})"
            params = [param for column in values for param in (*part_ids, *column)]
            self.write(
                f"{self.update_sql(columns, [pick] * len(values))} WHERE id IN ({each})",
                [*params, *columns.shared.values(), *part_ids],
            )

    def lanes_sql(self, low: str, high: str) -> str:
        return f"SELECT DISTINCT lane FROM {TICKET} WHERE lane >= '{low}' AND lane < '{high}'"


def _parts(rows: list[tuple[Any, ...]]) -> Iterator[list[tuple[Any, ...]]]:
    part: list[tuple[Any, ...]] = []
    size = 0
    for row in rows:
        length = sum(len(value) for value in row if isinstance(value, str))
        if part and (len(part) == _ROWS or size + length > _CHARACTERS):
            yield part
            part, size = [], 0
        part.append(row)
        size += length
    yield part
