"""PostgreSQL, through psycopg 3 or 2. Statements are sent together, to save round trips."""

import io
import select
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import Error, transaction

from django_jobflow.db.session import BULK_FROM, CLAIM, NODE, TICKET, Params, Row, Session
from django_jobflow.rules.columns import Columns
from django_jobflow.rules.record import dump

_CHANNEL = "django_jobflow"
_CONFLICTS = {"40001", "40P01", "55P03"}  # serialization failure, deadlock, lock timeout
_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})
# The live tables swing between empty and huge far faster than their statistics follow.
_BY_INDEX = "; ".join(
    f"SET LOCAL {name} = off"
    for name in (
        "enable_seqscan",
        "enable_bitmapscan",
        "enable_hashjoin",
        "enable_mergejoin",
        "jit",
    )
)


class PostgreSQL(Session):
    clock_sql = "SELECT EXTRACT(EPOCH FROM clock_timestamp()) * 1000000"
    can_listen = True

    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        self._statements: list[str] = []
        self._params: list[Any] = []

    @contextmanager
    def writes_only(self) -> Iterator[None]:
        yield
        # Statements sent in one message are one transaction, even with autocommit on.
        with transaction.mark_for_rollback_on_error(self.connection.alias):
            self.flush()

    def begin(self) -> None:
        if self.own:
            self.write(f"SET TRANSACTION ISOLATION LEVEL READ COMMITTED; {_BY_INDEX}")

    def limit_idle_time(self) -> None:
        milliseconds = round(self.idle_limit * 1000)
        self.write(f"SET LOCAL idle_in_transaction_session_timeout = {milliseconds}")

    def tidy(self) -> None:
        self.cursor.execute(f"VACUUM (SKIP_LOCKED, TRUNCATE OFF) {TICKET}, {CLAIM}")

    def is_conflict(self, error: Error) -> bool:
        return getattr(getattr(error.__cause__, "diag", None), "sqlstate", None) in _CONFLICTS

    def write(self, sql: str, params: Params = ()) -> None:
        self._statements.append(sql)
        self._params += params

    def flush(self) -> None:
        if not self._statements:
            return
        sql, params = "; ".join(self._statements), self._params
        self._statements, self._params = [], []
        if self.connection.features.uses_server_side_binding:
            self.cursor.execute(self.connection.ops.compose_sql(sql, params))
        else:
            self.cursor.execute(sql, params)

    def query(self, sql: str, params: Params = ()) -> Sequence[Row]:
        self.write(sql, params)
        self.flush()
        cursor = self.cursor.cursor
        while self._is_psycopg3 and cursor.nextset():  # psycopg2 keeps only the last result.
            pass
        rows: Sequence[Row] = cursor.fetchall()
        return rows

    @property
    def _is_psycopg3(self) -> bool:
        return bool(self.connection.Database.__name__ == "psycopg")

    def id_text(self, column: str) -> str:
        return f"{column}::text"

    def among(self, column: str, ids: Collection[str]) -> tuple[str, Params]:
        return f"{column} = ANY(%s::uuid[])", ["{" + ",".join(ids) + "}"]

    def insert(self, table: str, columns: Columns) -> None:
        if columns.size < BULK_FROM:
            params = [value for row in columns.rows() for value in row]
            self.write(self.insert_sql(table, columns.names, columns.size), params)
            return
        self.flush()
        tail = "".join(f"\t{value}" for value in _copy_texts([*columns.shared.values()])) + "\n"
        varying = [_copy_texts(values) for values in columns.varying.values()]
        data = tail.join(map("\t".join, zip(*varying, strict=True))) + tail
        sql = f"COPY {table} ({', '.join(columns.names)}) FROM STDIN"
        with self.connection.wrap_database_errors:
            if self._is_psycopg3:
                with self.cursor.copy(sql) as copy:
                    copy.write(data)
            else:
                self.cursor.copy_expert(sql, io.StringIO(data))

    def update_each(self, ids: Sequence[str], columns: Columns) -> None:
        calls, params = ["unnest(%s::uuid[])"], list(self.among("id", ids)[1])
        sources = []
        for name, values in columns.varying.items():
            if name.endswith("_id") or any(isinstance(value, int) for value in values):
                calls.append(f"unnest(%s::{'uuid' if name.endswith('_id') else 'bigint'}[])")
                params.append("{" + dump(values)[1:-1] + "}")
            else:
                calls.append("json_array_elements_text(%s::json)")
                params.append(dump(values))
            sources.append(f"new_{name}")
        self.write(
            f"{self.update_sql(columns, sources)} FROM ROWS FROM ({', '.join(calls)})"
            f" AS changes(changed_id, {', '.join(sources)}) WHERE id = changed_id",
            [*columns.shared.values(), *params],
        )

    def take(self, lane: str, queue: str, limit: int, select: str) -> Sequence[Row]:
        return self.query(
            f"WITH taken AS (DELETE FROM {TICKET} WHERE ctid = ANY(ARRAY({self.head_sql('ctid')}))"
            f" RETURNING node_id) SELECT {select} FROM {NODE}"
            " WHERE id = ANY(ARRAY(SELECT node_id FROM taken))",
            [lane, queue, limit],
        )

    def notify(self, lane: str) -> None:
        self.write(f"NOTIFY {_CHANNEL}, %s", [lane])

    def listen(self, timeout: float) -> list[str]:
        if "cursor" not in vars(self):
            self.cursor.execute(f"LISTEN {_CHANNEL}")
        driver = self.connection.connection
        with self.connection.wrap_database_errors:
            if self._is_psycopg3:
                return [note.payload for note in driver.notifies(timeout=timeout, stop_after=1)]
            select.select([driver], [], [], timeout)
            driver.poll()
            lanes = [note.payload for note in driver.notifies]
            driver.notifies.clear()
            return lanes


def _copy_texts(values: Sequence[Any]) -> Sequence[str]:
    """Values in COPY's text format."""
    try:
        joined = "".join(values)
    except TypeError:
        return [
            "\\N" if v is None else v.translate(_ESCAPES) if isinstance(v, str) else str(v)
            for v in values
        ]
    if any(special in joined for special in "\t\n\r"):
        return [value.translate(_ESCAPES) for value in values]
    return [value.replace("\\", "\\\\") for value in values] if "\\" in joined else values
