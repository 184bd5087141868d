"""Connections in a worker, which live far longer than those of a request."""

import math
from collections import deque
from typing import Any

from django.db import connections

from django_jobflow.db.access import alias

# Without these, a connection that the network has dropped hangs for a quarter of an hour.
_TIMEOUTS: dict[str, dict[str, int]] = {
    "postgresql": {
        "connect_timeout": 4,
        "keepalives_idle": 4,
        "keepalives_interval": 1,
        "keepalives_count": 4,
        "tcp_user_timeout": 8_000,
    },
    "mysql": {"connect_timeout": 4, "read_timeout": 60, "write_timeout": 60},
}


def _quick_timeouts(seconds: int) -> dict[str, dict[str, int]]:
    return {
        "postgresql": {"keepalives_idle": seconds, "tcp_user_timeout": seconds * 1000},
        "mysql": {"read_timeout": seconds, "write_timeout": seconds},
    }


def connect_directly(timeout: float | None = None) -> None:
    """Give this supervisor thread a connection outside any pool, where it could wait for ever.

    With a `timeout`, it is given up once the server has been silent for about that many seconds.
    """
    usual = connections[alias()]
    options = _TIMEOUTS.get(usual.vendor, {}) | usual.settings_dict["OPTIONS"]
    options.pop("pool", None)
    if usual.vendor == "postgresql":
        from django.db.backends.postgresql.psycopg_any import IsolationLevel

        options["isolation_level"] = IsolationLevel.READ_COMMITTED
    elif usual.vendor == "mysql":
        options["charset"] = "utf8mb4"
    if timeout:
        options |= _quick_timeouts(math.ceil(timeout)).get(usual.vendor, {})
    settings = usual.settings_dict | {"OPTIONS": options, "CONN_MAX_AGE": None, "AUTOCOMMIT": True}
    direct: Any = type(usual)(settings, alias())
    direct.queries_log = deque(maxlen=0)
    direct.jobflow_supervisor = True
    connections[alias()] = direct


def autocommitting() -> list[Any]:
    """This thread's connections that should be in autocommit between jobs."""
    return [c for c in connections.all() if c.settings_dict["AUTOCOMMIT"]]


def drop_if_unusable() -> None:
    """Close what a restart, or a job that failed, has left broken."""
    for connection in _open():
        if not connection.get_autocommit() or not connection.is_usable():
            connection.close()
            if connection.in_atomic_block:  # Django would never reconnect this one.
                del connections[connection.alias]


def give_back_to_pool() -> bool:
    """Return whether this thread had any connection open."""
    for connection in (were_open := _open()):
        if connection.settings_dict["OPTIONS"].get("pool"):
            connection.close()
    return bool(were_open)


def close_pools() -> None:
    """Close what start-up has opened. A pool would keep its least size for as long as we run."""
    connections.close_all()
    for connection in connections.all(initialized_only=True):
        if connection.settings_dict["OPTIONS"].get("pool"):
            connection.close_pool()  # type: ignore[attr-defined]


def _open() -> list[Any]:
    return [c for c in connections.all(initialized_only=True) if c.connection is not None]
