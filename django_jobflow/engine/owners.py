"""A run names its owner by key, with no foreign key, so the two may be in different databases."""

from functools import partial
from typing import Any

from django.contrib.auth import get_user_model
from django.db import transaction

from django_jobflow import db
from django_jobflow.errors import DispatchError
from django_jobflow.models import Node

DELETED = ""  # Matches no user, but is not "no owner", which would open the run to tokens.


def key_of(owner: Any) -> str | None:
    if owner is None or getattr(owner, "is_anonymous", False) is True:
        return None
    if not isinstance(owner, get_user_model()) or owner._state.adding or owner.pk is None:
        raise DispatchError(f"owner must be a saved user or None, not {owner!r:.120}.")
    return str(owner._meta.pk.to_python(owner.pk))


def disown(instance: Any, using: str, **kwargs: Any) -> None:
    """Receives `post_delete` of users: a later user may get the same key."""
    runs = Node.objects.using(db.alias()).filter(owner_key=key_of(instance))
    close = partial(runs.update, owner_key=DELETED)
    if using == db.alias():
        close()
    else:
        transaction.on_commit(close, using)
