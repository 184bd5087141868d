"""Finds users by key and by name. They may be in another database, so nothing joins them."""

from collections.abc import Collection
from contextlib import suppress
from uuid import UUID

from django.contrib.auth import get_user_model
from django.core.exceptions import ValidationError
from django.db.models import Q
from django.utils.translation import gettext as _

from django_jobflow.engine.owners import key_of
from django_jobflow.models import Node

_MATCHES = 100


def owners_of(roots: Collection[Node]) -> dict[UUID, str]:
    """For each root, the name of its owner, or "" if it has none."""
    model, wanted = get_user_model(), set()
    for key in filter(None, (root.owner_key for root in roots)):
        with suppress(ValidationError):
            wanted.add(model._meta.pk.to_python(key))
    users = {
        key_of(user): user.get_username() for user in model._base_manager.filter(pk__in=wanted)
    }
    users[None] = ""
    deleted = _("(deleted user)")
    return {root.id: users.get(root.owner_key, deleted) for root in roots}


def keys_matching(text: str) -> list[str]:
    model = get_user_model()
    names = {field.name for field in model._meta.concrete_fields if not field.is_relation}
    matches = Q(pk__in=[])
    for name in names & {model.USERNAME_FIELD, model.get_email_field_name()}:
        matches |= Q((f"{name}__icontains", text))
    users = model._base_manager.filter(matches).order_by(model.USERNAME_FIELD)
    return [str(key) for key in users.values_list("pk", flat=True)[:_MATCHES]]
