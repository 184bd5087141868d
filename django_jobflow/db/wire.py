"""Sends statements through psycopg 3's libpq wrapper.

Making a cursor and going through it costs more than the server needs for our small statements.
"""

from collections.abc import Sequence
from typing import Any

from psycopg.adapt import Transformer
from psycopg.errors import error_from_result
from psycopg.generators import execute
from psycopg.pq import Escaping, ExecStatus, TransactionStatus

from django_jobflow.db.session import Params, Row

_FAILED = ExecStatus.FATAL_ERROR.value


class Wire:
    """Keeps no reference to the driver's connection, which must be free to be collected."""

    def __init__(self, driver: Any) -> None:
        self._pgconn = driver.pgconn
        self._escape = Escaping(driver.pgconn).escape_literal
        self._values = Transformer()

    @property
    def in_transaction(self) -> bool:
        return bool(self._pgconn.transaction_status == TransactionStatus.INTRANS)

    def send(self, driver: Any, sql: str, params: Params, wanted: range) -> list[Sequence[Row]]:
        escape, values = self._escape, self._values
        literals = [
            b"%d" % value
            if type(value) is int
            else escape(value.encode())
            if isinstance(value, str) and "\0" not in value  # libpq would cut the text short there.
            else values.as_literal(value)
            for value in params
        ]
        with driver.lock:
            self._pgconn.send_query(sql.encode() % tuple(literals))
            results = driver.wait(execute(self._pgconn))
        for result in results:
            if result.status == _FAILED:
                raise error_from_result(result)
        found: list[Sequence[Row]] = []
        for number in wanted:
            values.set_pgresult(results[number])
            found.append(values.load_rows(0, results[number].ntuples, tuple))
        return found
