"""The one database that jobflow writes to, and transactions on it."""

import random
import time
from collections.abc import Callable
from itertools import repeat, starmap
from operator import attrgetter
from uuid import UUID

from django.core.exceptions import ImproperlyConfigured
from django.db import DatabaseError, connections, router
from django.db.backends.base.base import BaseDatabaseWrapper
from uuid_utils import uuid7

from django_jobflow.db.mysql import MySQL
from django_jobflow.db.postgresql import PostgreSQL
from django_jobflow.db.session import Session
from django_jobflow.db.sqlite import SQLite
from django_jobflow.models import Node

_VENDORS: dict[str, type[Session]] = {"postgresql": PostgreSQL, "mysql": MySQL, "sqlite": SQLite}
_TRIES = 8
_hyphens: dict[str, bool] = {}  # whether ids have them, by alias


def alias() -> str:
    return router.db_for_write(Node)


def connection() -> BaseDatabaseWrapper:
    return connections[alias()]


def session() -> Session:
    """A session on this thread's connection, in whatever transaction is open there."""
    wrapper = connection()
    if wrapper.vendor not in _VENDORS:
        raise ImproperlyConfigured(
            f"jobflow needs PostgreSQL, MySQL, MariaDB or SQLite, not {wrapper.display_name}."
        )
    return _VENDORS[wrapper.vendor](wrapper)


def transact[T](work: Callable[[Session], T], lean: bool = False) -> T:
    """Run `work` in a transaction, or a savepoint of the caller's. Repeat it after a deadlock.

    For `lean`, see `Session.lean`.
    """
    attempt = 0
    while True:
        attempt += 1
        current = session()
        try:
            current.connect()
            return current.lean(work) if lean else current.atomic(work)
        except DatabaseError as error:
            if not current.own or attempt == _TRIES or not current.is_conflict(error):
                raise
        time.sleep(random.uniform(0, 0.005 * 2**attempt))


def key(value: UUID | str) -> str:
    """An id in the form that the database returns it, which is how the engine holds ids."""
    uuid = value if isinstance(value, UUID) else UUID(value)
    return str(uuid) if _has_hyphens() else uuid.hex


def spell_keys_like(sample: str) -> None:
    """Spare a job process from asking MySQL, which may be away when a job returns more work."""
    _hyphens[alias()] = "-" in sample


def _has_hyphens() -> bool:
    if (name := alias()) not in _hyphens:
        _hyphens[name] = connections[name].features.has_native_uuid_field
    return _hyphens[name]


def new_key() -> str:
    return key_maker()()


def key_maker() -> Callable[[], str]:
    """Makes ids that rise with time, which keeps inserts at the end of each index."""
    spell = str if _has_hyphens() else attrgetter("hex")
    return map(spell, starmap(uuid7, repeat(()))).__next__
