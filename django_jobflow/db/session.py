"""The few SQL operations that differ between databases, in their standard form."""

from collections.abc import Callable, Collection, Sequence
from functools import cached_property, lru_cache
from typing import Any, ClassVar

from django.db import Error, InterfaceError, OperationalError, models, transaction

from django_jobflow.conf import conf
from django_jobflow.rules.columns import Columns
from django_jobflow.rules.record import WRITE_ONLY

Row = tuple[Any, ...]
Params = Sequence[Any]
Statement = tuple[str, Params]

NODE = "django_jobflow_node"
TICKET = "django_jobflow_ticket"
CLAIM = "django_jobflow_claim"
PAUSED = "django_jobflow_pausedqueue"
ATTEMPT = "django_jobflow_attempt"
CHECKPOINT = "django_jobflow_checkpoint"
UNIQUE_KEY = "django_jobflow_uniquekey"
SLOT = "django_jobflow_slot"
WORKER = "django_jobflow_worker"
BULK_FROM = 20  # Fewer rows than this are inserted with one plain statement.


def marks(values: Collection[object]) -> str:
    return ", ".join(["%s"] * len(values))


@lru_cache(maxsize=256)
def _insert_sql(table: str, names: tuple[str, ...], rows: int, quote: str) -> str:
    columns = ", ".join(f"{quote}{name}{quote}" for name in names)
    row = f"({marks(names)})"
    return f"INSERT INTO {table} ({columns}) VALUES {', '.join([row] * rows)}"


@lru_cache(maxsize=256)
def _update_sql(varying: tuple[str, ...], sources: tuple[str, ...], *shared: str) -> str:
    changes = [
        f"{name} = COALESCE({source}, {NODE}.{name})"
        if name in WRITE_ONLY
        else f"{name} = {source}"
        for name, source in zip(varying, sources, strict=True)
    ]
    changes += [f"{name} = %s" for name in shared]
    return f"UPDATE {NODE} SET {', '.join(changes)}, version = version + 1"


class Session:
    clock_sql: ClassVar[str]
    quote: ClassVar[str] = '"'
    for_update: ClassVar[str] = " FOR UPDATE"
    skip_locked: ClassVar[str] = " FOR UPDATE SKIP LOCKED"
    one_writer: ClassVar[bool] = False
    can_listen: ClassVar[bool] = False
    has_shortcut: ClassVar[bool] = False

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        # get_autocommit() would connect, and error handlers make sessions during an outage.
        usual = connection.settings_dict["AUTOCOMMIT"]
        autocommit = connection.autocommit if connection.connection else usual
        self.own: bool = autocommit and not connection.in_atomic_block

    @cached_property
    def cursor(self) -> Any:
        return self.connection.cursor()

    def connect(self) -> None:
        self.connection.close_if_health_check_failed()
        self.connection.ensure_connection()

    def atomic[T](self, work: Callable[[Session], T]) -> T:
        with transaction.atomic(self.connection.alias):
            self.begin()
            if self.own:
                self.limit_idle_time()
            result = work(self)
            self.end()
        return result

    def lean[T](self, work: Callable[[Session], T]) -> T:
        """Like `atomic`, in fewer round trips, at two prices.

        `work` may open no `atomic` block, as the ORM's delete() does. And there may be no
        savepoint, so that an error dooms the caller's transaction.
        """
        return self.atomic(work)

    def on_commit(self, callback: Callable[[], object]) -> None:
        self.connection.on_commit(callback)

    def begin(self) -> None:
        """Prepare a transaction that has just been opened."""

    def end(self) -> None:
        """Finish a transaction's work, just before it is committed."""

    def limit_idle_time(self) -> None:
        """Have the server end this transaction if its process freezes while it holds locks."""

    @property
    def idle_limit(self) -> float:
        """In seconds. The locks must be gone by the time that the lease is."""
        return max(1.0, conf().LEASE * 0.75)

    @property
    def is_supervisors(self) -> bool:
        """Whether the connection came from `connect_directly`, and so serves jobflow alone."""
        return hasattr(self.connection, "jobflow_supervisor")

    @property
    def is_shared(self) -> bool:
        """Whether another process sees what this session sees."""
        return self.own

    def prepare_worker(self) -> None:
        """Prepare the database, once, before a worker starts."""

    def tidy(self) -> None:
        """Reclaim the room of claimed tickets, where the database is slow to."""

    def is_passing(self, error: Error) -> bool:
        """Whether the connection or a lock was at fault, and not what was asked of it."""
        return isinstance(error, OperationalError | InterfaceError)

    def is_conflict(self, error: Error) -> bool:
        """Whether the transaction lost a race for locks, and may simply be repeated."""
        raise NotImplementedError

    def query(self, sql: str, params: Params = ()) -> Sequence[Row]:
        self.cursor.execute(sql, params)
        with self.connection.wrap_database_errors:
            rows: Sequence[Row] = self.cursor.cursor.fetchall()
        return rows

    def query_all(self, statements: Sequence[Statement]) -> list[Sequence[Row]]:
        """Run queries in order, in one round trip if the database can."""
        return [self.query(*statement) for statement in statements]

    def write(self, sql: str, params: Params = ()) -> None:
        """Run a statement, at the latest before the next query or the commit."""
        self.cursor.execute(sql, params)

    def flush(self) -> None:
        """Run the statements that `write` has held back."""

    def objects[M: models.Model](self, model: type[M]) -> models.QuerySet[M]:
        self.flush()
        return model._base_manager.using(self.connection.alias)

    def read_clock(self) -> int:
        # The driver's cursor keeps this occasional query out of the project's query counts.
        with self.connection.wrap_database_errors:
            cursor = self.connection.connection.cursor()
            cursor.execute(self.clock_sql)
            return int(cursor.fetchone()[0])

    def id_text(self, column: str) -> str:
        """SQL for an id column as text."""
        return column

    def among(self, column: str, ids: Collection[str]) -> tuple[str, Params]:
        return f"{column} IN ({marks(ids)})", list(ids)

    @property
    def latest(self) -> str:
        """A clause that makes a SELECT see what others have committed."""
        return ""

    def insert_sql(self, table: str, names: Sequence[str], rows: int = 1) -> str:
        return _insert_sql(table, tuple(names), rows, self.quote)

    def insert(self, table: str, columns: Columns) -> None:
        self.cursor.executemany(self.insert_sql(table, columns.names), list(columns.rows()))

    def update_nodes(self, ids: Sequence[str], columns: Columns) -> None:
        """The ids must be sorted."""
        if columns.varying:
            self.update_each(ids, columns)
        else:
            among, params = self.among("id", ids) if len(ids) > 1 else ("id = %s", ids)
            self.write(
                f"{self.update_sql(columns, [])} WHERE {among}",
                [*columns.shared.values(), *params],
            )

    def update_sql(self, columns: Columns, sources: Sequence[str]) -> str:
        """Takes the varying columns from `sources`, then the shared ones from parameters."""
        return _update_sql(tuple(columns.varying), tuple(sources), *columns.shared)

    def update_each(self, ids: Sequence[str], columns: Columns) -> None:
        raise NotImplementedError

    def head_sql(self, column: str) -> str:
        """Locks the first tickets of a lane. Takes the lane, its queue and a limit."""
        return (
            f"SELECT {column} FROM {TICKET} WHERE lane = %s"
            f" AND NOT EXISTS (SELECT 1 FROM {PAUSED} WHERE name = %s)"
            f" ORDER BY {self.quote}rank{self.quote}, due_at"
            f" LIMIT %s{self.skip_locked}"
        )

    def take(
        self, head: Params, claim_id: str, worker_id: str, select: str, is_last: bool
    ) -> Sequence[Row]:
        """Move the tickets that `head_sql` finds to a claim. Return `select` of their nodes.

        With `is_last`, the transaction may be committed in the same round trip.
        """
        ids = [row[0] for row in self.query(self.head_sql("node_id"), head)]
        if not ids:
            return []
        self.delete(TICKET, "node_id", ids)
        self.insert_claim(claim_id, worker_id, ids)
        among, params = self.among("id", ids)
        return self.query(f"SELECT {select} FROM {NODE} WHERE {among}{self.latest}", params)

    def insert_claim(self, claim_id: str, worker_id: str, ids: Sequence[str]) -> None:
        sql = f"INSERT INTO {CLAIM} (id, worker_id, jobs) VALUES (%s, %s, %s)"
        self.write(sql, [claim_id, worker_id, ",".join(ids)])

    def delete(self, table: str, column: str, ids: Collection[str]) -> None:
        among, params = self.among(column, ids)
        self.write(f"DELETE FROM {table} WHERE {among}", params)

    def lanes_sql(self, low: str, high: str) -> str:
        """The lanes in use between two constants, with one index probe for each."""
        return (  # MIN() would read every ticket if the table was empty when it was vacuumed.
            "WITH RECURSIVE hop(lane) AS ("
            f"SELECT (SELECT lane FROM {TICKET} WHERE lane >= '{low}' ORDER BY lane LIMIT 1)"
            " UNION ALL"
            f" SELECT (SELECT lane FROM {TICKET} WHERE lane > hop.lane ORDER BY lane LIMIT 1)"
            f" FROM hop WHERE hop.lane < '{high}') SELECT lane FROM hop WHERE lane < '{high}'"
        )

    def notify(self, lane: str) -> None:
        """Tell idle workers, at the commit, that a lane has new tickets."""

    def listen(self, timeout: float) -> list[str]:
        """Wait for `notify` from others, and return the lanes."""
        raise NotImplementedError
