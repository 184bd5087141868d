"""Who may watch, cancel and retry a run. The REST API, the socket and the tag all ask here."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.core import signing
from django.db.models import QuerySet
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

from django_jobflow.conf import conf
from django_jobflow.models import Node
from django_jobflow.rules import flags
from django_jobflow.watching.nodes import among, nodes

TOKEN_AGE = timedelta(days=1)
_SALT = "django_jobflow.watch"

NOT_FOUND, TOKEN_EXPIRED = "not_found", "token_expired"
REFUSALS = {
    NOT_FOUND: _("Run not found."),
    TOKEN_EXPIRED: _("The token has expired. Reload the page."),
}


def make_token(run_id: UUID | str) -> str:
    """Gives its holder an owner's rights for a day, provided that the run has no owner."""
    return signing.TimestampSigner(salt=_SALT).sign(UUID(str(run_id)).hex)


@dataclass(frozen=True)
class Viewer:
    user: Any = None  # None unless somebody is signed in and active
    token_for: UUID | None = None  # the run that a valid token names
    refusal: str = NOT_FOUND  # Depends on the token alone, so it gives no run away.

    @classmethod
    def of(cls, user: Any, token: str | None = None) -> Viewer:
        if not (getattr(user, "is_authenticated", False) and getattr(user, "is_active", True)):
            user = None
        try:
            signer = signing.TimestampSigner(salt=_SALT)
            return cls(user, UUID(signer.unsign(token.strip(), TOKEN_AGE)) if token else None)
        except signing.SignatureExpired:
            return cls(user, refusal=TOKEN_EXPIRED)
        except signing.BadSignature, UnicodeError:
            return cls(user)


class AccessPolicy:
    """`node` is the row that is asked for, and `root` the top of its tree, which has the owner."""

    def owns(self, viewer: Viewer, node: Node, root: Node) -> bool:
        if root.owner_key is None:
            return viewer.token_for in (node.id, root.id)
        return viewer.user is not None and root.owner_key == str(viewer.user.pk)

    def staff_may(self, viewer: Viewer, action: str) -> bool:
        is_staff = getattr(viewer.user, "is_staff", False)
        return bool(is_staff and viewer.user.has_perm(f"django_jobflow.{action}_node"))

    def can_view(self, viewer: Viewer, node: Node, root: Node) -> bool:
        return self.owns(viewer, node, root) or self.staff_may(viewer, "view")

    def can_cancel(self, viewer: Viewer, node: Node, root: Node) -> bool:
        offered = node.id == root.id and not root.flags & flags.NOT_CANCELLABLE
        return (offered and self.owns(viewer, node, root)) or self.staff_may(viewer, "cancel")

    def can_retry(self, viewer: Viewer, node: Node, root: Node) -> bool:
        return self.staff_may(viewer, "retry")

    def listed(self, viewer: Viewer, roots: QuerySet[Node]) -> QuerySet[Node]:
        """The runs in a signed-in user's own list."""
        return roots.filter(owner_key=str(viewer.user.pk))


def policy() -> AccessPolicy:
    chosen: AccessPolicy = import_string(conf().ACCESS_POLICY)()
    return chosen


def parse_id(value: object) -> UUID | None:
    try:
        return UUID(str(value).strip())
    except ValueError:
        return None


def with_roots(ids: Iterable[UUID]) -> dict[UUID, tuple[Node, Node]]:
    """Each node that exists, with its root."""
    asked = list(among(nodes(), "id", ids))
    rows = {node.id: node for node in asked}
    above = {node.root_id for node in asked if node.root_id} - rows.keys()
    rows |= {root.id: root for root in among(nodes(), "id", above)}
    return {node.id: (node, root) for node in asked if (root := rows.get(node.root_id or node.id))}


def find(value: object) -> tuple[Node, Node] | None:
    """The node and root for an id as somebody sent it."""
    run_id = parse_id(value)
    return with_roots([run_id]).get(run_id) if run_id else None
