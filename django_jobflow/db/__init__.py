"""The only code that holds SQL or knows which database it talks to."""

from django_jobflow.db.access import alias, connection, key, new_key, session, transact
from django_jobflow.db.clock import now
from django_jobflow.db.session import Session

__all__ = ["Session", "alias", "connection", "key", "new_key", "now", "session", "transact"]
