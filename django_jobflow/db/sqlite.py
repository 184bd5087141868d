import sqlite3
import threading
from collections.abc import Callable, Collection, Sequence
from contextlib import nullcontext
from typing import Any

from django.db import Error

from django_jobflow.db.session import CLAIM, Params, Session
from django_jobflow.rules.columns import Columns
from django_jobflow.rules.record import dump

_turn = threading.Lock()


class SQLite(Session):
    clock_sql = "SELECT (julianday('now') - 2440587.5) * 86400000000"
    for_update = skip_locked = ""
    one_writer = True

    def atomic[T](self, work: Callable[[Session], T]) -> T:
        # A supervisor's threads queue here, because SQLite itself waits by sleeping.
        with _turn if self.own and self.is_supervisors else nullcontext():
            return super().atomic(work)

    def begin(self) -> None:
        # A transaction that reads and then writes is refused at once if another has written.
        self.write(f"DELETE FROM {CLAIM} WHERE 0")

    @property
    def is_shared(self) -> bool:
        return self.own and not self.connection.is_in_memory_db()

    def prepare_worker(self) -> None:
        # In the default journal mode, every commit of a worker locks out the site's readers.
        self.query("PRAGMA journal_mode = WAL")

    def is_conflict(self, error: Error) -> bool:
        code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
        return code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED)

    def among(self, column: str, ids: Collection[str]) -> tuple[str, Params]:
        return f"{column} IN (SELECT value FROM json_each(%s))", [dump(list(ids))]

    def update_each(self, ids: Sequence[str], columns: Columns) -> None:
        sql = self.update_sql(columns, ["%s"] * len(columns.varying))
        rows = zip(*map(columns.column, columns.names), ids, strict=True)
        self.cursor.executemany(f"{sql} WHERE id = %s", list(rows))


def take_write_lock_first(database: dict[str, Any]) -> None:
    """Make a project's own `atomic()` blocks wait for a busy worker, instead of failing."""
    if "sqlite" in database["ENGINE"]:
        database["OPTIONS"].setdefault("transaction_mode", "IMMEDIATE")
