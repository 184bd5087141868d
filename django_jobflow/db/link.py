"""What jobflow keeps for each open PostgreSQL connection, and how a message travels over it."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

from django_jobflow.db.prepared import Prepared
from django_jobflow.db.session import Params, Row
lazy from django_jobflow.db.wire import Wire  # Only psycopg 3 has what it imports.

_by_driver: WeakKeyDictionary[Any, Link] = WeakKeyDictionary()


class Link:
    def __init__(self, driver: Any) -> None:
        self.prepared = Prepared(driver)
        self._wire = Wire(driver) if hasattr(driver, "pgconn") else None

    @staticmethod
    def on(driver: Any) -> Link:
        return _by_driver.get(driver) or _by_driver.setdefault(driver, Link(driver))

    def send(self, connection: Any, sql: str, params: Params, wanted: range) -> list[Sequence[Row]]:
        """Run statements in one round trip. Return the rows of those with the `wanted` numbers."""
        wire = self._wire
        # It takes a cursor to send the BEGIN that an `atomic` block has put off.
        if wire and (connection.autocommit or wire.in_transaction) and not _is_observed(connection):
            connection.validate_no_broken_transaction()
            with connection.wrap_database_errors:
                return wire.send(connection.connection, sql, params, wanted)
        with connection.cursor() as cursor:
            if connection.features.uses_server_side_binding:
                cursor.execute(connection.ops.compose_sql(sql, params))
            else:
                cursor.execute(sql, params)
            if not wire:  # psycopg2 keeps only the last result.
                return [cursor.fetchall() for _ in wanted]
            found = []
            for number in range(wanted.stop):
                if number in wanted:
                    found.append(cursor.fetchall())
                cursor.nextset()
            return found


def _is_observed(connection: Any) -> bool:
    """Whether DEBUG, a wrapper, a toolbar or a test case expects to see every query."""
    is_logged = connection.queries_logged and connection.queries_log.maxlen
    return bool(is_logged or connection.execute_wrappers or "cursor" in vars(connection))
