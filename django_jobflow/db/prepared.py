"""Prepared statements for PostgreSQL, where planning costs more than running our small queries.

They are session state, so they are used only on a connection that goes straight to the server.
"""

import itertools
import re
from typing import Any

from django_jobflow.db.session import marks

_MOST = 300  # statements on one connection
_AFTER = 2  # uses
_PLANNED = ("SELECT", "INSERT", "UPDATE", "DELETE", "WITH")
_numbers = itertools.count()


class Prepared:
    def __init__(self, driver: Any) -> None:
        self.calls: dict[str, str] = {}  # from a statement to the one that executes it
        self._uses: dict[str, int] = {}
        self._is_direct: bool | None = None
        if getattr(driver, "prepare_threshold", None) is not None:
            self.give_up()  # psycopg prepares too, and deallocates everything at a rollback.

    def give_up(self) -> None:
        self.calls, self._is_direct = {}, False

    def calls_for(self, statements: list[str], connection: Any) -> list[str]:
        """What to send for each statement."""
        return [
            self.calls.get(sql) or (self._use(sql, connection) if sql.startswith(_PLANNED) else sql)
            for sql in statements
        ]

    def _use(self, sql: str, connection: Any) -> str:
        """Count a use of a statement that is not prepared. Return what to send for it."""
        if self._is_direct is False or len(self.calls) >= _MOST:
            return sql
        if len(self._uses) > 10 * _MOST:
            self._uses.clear()
        self._uses[sql] = self._uses.get(sql, 0) + 1
        if self._uses[sql] < _AFTER:
            return sql
        driver = connection.connection
        with connection.wrap_database_errors, driver.cursor() as cursor:
            if self._is_direct is None:
                cursor.execute("SELECT pg_backend_pid()")  # A pooler makes up the one it announces.
                self._is_direct = cursor.fetchone()[0] == driver.info.backend_pid
            if not self._is_direct:
                return sql
            name, places = f"jobflow_{next(_numbers)}", itertools.count(1)
            cursor.execute(f"PREPARE {name} AS {re.sub('%s', lambda _: f'${next(places)}', sql)}")
        given = marks(range(sql.count("%s")))
        self.calls[sql] = f"EXECUTE {name}({given})" if given else f"EXECUTE {name}"
        return self.calls[sql]
