"""PostgreSQL, through psycopg 3 or 2. Statements are sent together, to save round trips."""

import io
import select
from collections.abc import Callable, Collection, Sequence
from itertools import chain
from typing import Any

from django.db import Error
from django.db.transaction import mark_for_rollback_on_error

from django_jobflow.db import copy_format
from django_jobflow.db.link import Link
from django_jobflow.db.prepared import Prepared
from django_jobflow.db.session import (
    BULK_FROM,
    CLAIM,
    NODE,
    TICKET,
    Params,
    Row,
    Session,
    Statement,
)
from django_jobflow.rules.columns import Columns
from django_jobflow.rules.record import dump

_CHANNEL = "django_jobflow"
_IDLE_TOO_LONG = "25P03"
_CONFLICTS = {"40001", "40P01", "55P03"}  # serialization failure, deadlock, lock timeout
_NOT_PREPARED = "26000"
# The live tables swing between empty and huge far faster than their statistics follow.
_UNWANTED = ("seqscan", "bitmapscan", "hashjoin", "mergejoin", "sort")
_PLANNING = {f"enable_{plan}": "off" for plan in _UNWANTED}
_PLANNING |= {"jit": "off", "plan_cache_mode": "force_generic_plan"}
BY_INDEX = "SELECT " + ", ".join(f"set_config('{k}', '{v}', true)" for k, v in _PLANNING.items())
_ISOLATION = "ISOLATION LEVEL READ COMMITTED"
_OPENING = (f"BEGIN {_ISOLATION}", BY_INDEX)
_BLIND = ("INSERT", "NOTIFY")  # They read no row, so no plan or isolation level matters to them.


def _state(error: Error) -> str | None:
    return getattr(getattr(error.__cause__, "diag", None), "sqlstate", None)


class PostgreSQL(Session):
    clock_sql = "SELECT EXTRACT(EPOCH FROM clock_timestamp()) * 1000000"
    can_listen = has_shortcut = True

    def __init__(self, connection: Any) -> None:
        super().__init__(connection)
        self.statements: list[str] = []
        self.params: list[Any] = []
        self._link: Link | None = None
        self._prepared: Prepared | None = None
        self.hooks: list[Callable[[], object]] | None = None  # of a lean transaction
        self._is_unopened = False  # A lean transaction has not sent its BEGIN.

    def connect(self) -> None:
        super().connect()
        self._link = Link.on(self.connection.connection)

    def lean[T](self, work: Callable[[Session], T]) -> T:
        """BEGIN and COMMIT travel with other statements. Django would send each by itself."""
        if not self.own:
            with mark_for_rollback_on_error(self.connection.alias):
                result = work(self)
                self.flush()
            return result
        self.hooks, self._is_unopened = [], True
        self._prepare_if_own()
        try:
            result = work(self)
            self._send(commit=True)
        except BaseException:
            if not self._is_unopened:
                try:
                    self.cursor.execute("ROLLBACK")
                except Error:
                    self.connection.close()
            raise
        for hook in self.hooks:
            hook()
        return result

    def on_commit(self, callback: Callable[[], object]) -> None:
        if self.hooks is None:
            super().on_commit(callback)
        else:
            self.hooks.append(callback)

    def _prepare_if_own(self) -> None:
        """A caller's transaction could not be repeated if a prepared statement had vanished."""
        if self.own and self._link:
            self._prepared = self._link.prepared

    def begin(self) -> None:
        if self.own:
            self.write(f"SET TRANSACTION {_ISOLATION}")
            self.write(BY_INDEX)
            # A stricter level cannot be left once the clock has been read or a statement
            # prepared. A supervisor's connections never start with one.
            if not self.is_supervisors:
                self.flush()
        self._prepare_if_own()

    def end(self) -> None:
        # psycopg 3 then sees that it has nothing left to commit.
        self._send(commit=self.own and bool(self.statements) and self._is_psycopg3)

    def limit_idle_time(self) -> None:
        self.write(self._idle_limit_sql)

    @property
    def _idle_limit_sql(self) -> str:
        return f"SET LOCAL idle_in_transaction_session_timeout = {round(self.idle_limit * 1000)}"

    def tidy(self) -> None:
        self.cursor.execute(f"VACUUM (SKIP_LOCKED, TRUNCATE OFF) {TICKET}, {CLAIM}")

    def is_passing(self, error: Error) -> bool:
        return super().is_passing(error) or _state(error) == _IDLE_TOO_LONG

    def is_conflict(self, error: Error) -> bool:
        state = _state(error)
        if state == _NOT_PREPARED and self._prepared:
            self._prepared.give_up()
            return True
        return state in _CONFLICTS

    def write(self, sql: str, params: Params = ()) -> None:
        self.statements.append(sql)
        self.params += params

    def flush(self) -> None:
        self._send()

    def _send(self, queries: int = 0, commit: bool = False) -> list[Sequence[Row]]:
        """Return the rows of the last few statements, which must be `queries`."""
        statements, params = self.statements, self.params
        self.statements, self.params = [], []
        # Statements sent in one message are one transaction, even without a BEGIN.
        opens = self._is_unopened and not (
            commit and all(sql.startswith(_BLIND) for sql in statements)
        )
        if opens:
            statements[:0] = _OPENING if commit else (*_OPENING, self._idle_limit_sql)
        wanted = range(len(statements) - queries, len(statements))
        if commit and (opens or not self._is_unopened):
            statements.append("COMMIT")
        if not statements:
            return []
        if not self._link:
            self.connect()
        assert self._link
        if self._prepared:
            statements = self._prepared.calls_for(statements, self.connection)
        self._is_unopened &= not opens
        found = self._link.send(self.connection, "; ".join(statements), params, wanted)
        self._is_unopened = commit and self.hooks is not None
        return found

    def query(self, sql: str, params: Params = (), is_last: bool = False) -> Sequence[Row]:
        """With `is_last`, the transaction may be committed in the same round trip."""
        self.write(sql, params)
        return self._send(1, commit=is_last and self.own and self._is_psycopg3)[0]

    def query_all(self, statements: Sequence[Statement]) -> list[Sequence[Row]]:
        if not self._is_psycopg3:  # psycopg2 keeps only the last result.
            return super().query_all(statements)
        for statement in statements:
            self.write(*statement)
        return self._send(len(statements))

    @property
    def _is_psycopg3(self) -> bool:
        return bool(self.connection.Database.__name__ == "psycopg")

    def id_text(self, column: str) -> str:
        return f"{column}::text"

    def among(self, column: str, ids: Collection[str]) -> Statement:
        return f"{column} = ANY(%s::uuid[])", ["{" + ",".join(ids) + "}"]

    def insert(self, table: str, columns: Columns) -> None:
        if columns.size < BULK_FROM:
            params = list(chain.from_iterable(columns.rows()))
            self.write(self.insert_sql(table, columns.names, columns.size), params)
            return
        self.flush()
        blocks = copy_format.blocks(columns)
        sql = f"COPY {table} ({', '.join(columns.names)}) FROM STDIN"
        with self.connection.wrap_database_errors:
            if self._is_psycopg3:
                with self.cursor.copy(sql) as copy:
                    for block in blocks:
                        copy.write(block)
            else:
                self.cursor.copy_expert(sql, io.StringIO("".join(blocks)))

    def update_each(self, ids: Sequence[str], columns: Columns) -> None:
        # Each row finds its values by binary search. A join would be simpler, but one that was
        # planned for an empty table compares every row with every value.
        place = "width_bucket(id, changed_ids)"
        sources, params = [], []
        for name, values in columns.varying.items():
            if name.endswith("_id") or any(isinstance(value, int) for value in values):
                sources.append(f"(%s::{'uuid' if name.endswith('_id') else 'bigint'}[])[{place}]")
                params.append("{" + dump(values)[1:-1] + "}")
            else:
                sources.append(f"%s::jsonb ->> ({place} - 1)")
                params.append(dump(values))
        self.write(
            f"{self.update_sql(columns, sources)} FROM (SELECT %s::uuid[] AS changed_ids) AS given"
            " WHERE id = ANY(changed_ids)",
            [*params, *columns.shared.values(), *self.among("id", ids)[1]],
        )

    def take(
        self, head: Params, claim_id: str, worker_id: str, select: str, is_last: bool
    ) -> Sequence[Row]:
        sql = (
            f"WITH taken AS (DELETE FROM {TICKET} WHERE ctid = ANY(ARRAY({self.head_sql('ctid')}))"
            f" RETURNING node_id), claimed AS (INSERT INTO {CLAIM} (id, worker_id, jobs)"
            " SELECT %s::uuid, %s::uuid, string_agg(node_id::text, ',') FROM taken"
            f" HAVING count(*) > 0) SELECT {select} FROM {NODE}"
            " WHERE id = ANY(ARRAY(SELECT node_id FROM taken))"
        )
        return self.query(sql, [*head, claim_id, worker_id], is_last)

    def notify(self, lane: str) -> None:
        self.write(f"NOTIFY {_CHANNEL}, %s", [lane])

    def listen(self, timeout: float) -> list[str]:
        if "cursor" not in vars(self):
            self.cursor.execute(f"LISTEN {_CHANNEL}")
        driver = self.connection.connection
        if not select.select([driver], [], [], timeout)[0]:
            return []
        with self.connection.wrap_database_errors:
            if self._is_psycopg3:
                driver.pgconn.consume_input()
                return [note.extra.decode() for note in iter(driver.pgconn.notifies, None)]
            driver.poll()
            lanes = [note.payload for note in driver.notifies]
            driver.notifies.clear()
            return lanes
