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
from django_jobflow.watching.nodes import nodes

_MATCHES = 100


def owners_of(found: Collection[Node]) -> dict[UUID, str]:
    """For each node, the name of its root's owner, or "" if it has none."""
    keys = {node.id: node.owner_key for node in found if not node.root_id}
    roots = nodes().filter(pk__in={node.root_id for node in found if node.root_id})
    keys.update(roots.values_list("pk", "owner_key"))
    model, wanted = get_user_model(), set()
    for key in filter(None, keys.values()):
        with suppress(ValidationError):
            wanted.add(model._meta.pk.to_python(key))
    users = {
        key_of(user): user.get_username() for user in model._base_manager.filter(pk__in=wanted)
    }
    users[None] = ""
    deleted = _("(deleted user)")
    return {node.id: users.get(keys.get(node.root_id or node.id), deleted) for node in found}


def keys_matching(text: str) -> list[str]:
    model = get_user_model()
    names = {field.name for field in model._meta.concrete_fields if not field.is_relation}
    matches = Q(pk__in=[])
    for name in names & {model.USERNAME_FIELD, model.get_email_field_name()}:
        matches |= Q((f"{name}__icontains", text))
    users = model._base_manager.filter(matches).order_by(model.USERNAME_FIELD)
    return [str(key) for key in users.values_list("pk", flat=True)[:_MATCHES]]
