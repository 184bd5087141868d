"""Confirms an action on one run or many, carries it out, and says how it went."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from django_jobflow import db
from django_jobflow.admin.actions import RETRY, Action
from django_jobflow.admin.base import record
from django_jobflow.admin.cards import Card, rows
from django_jobflow.admin.diagram import draw
from django_jobflow.admin.links import MODELS, Links
from django_jobflow.admin.resume import Resumption, resumptions
from django_jobflow.errors import JobflowError
from django_jobflow.models import Node

_PREVIEWED = 10


@dataclass
class Preview:
    card: Card
    refusal: str = ""
    resumptions: list[Resumption] = field(default_factory=list)


def previews(action: Action, chosen: Sequence[Node], links: Links) -> list[Preview]:
    found = []
    for node in chosen[:_PREVIEWED]:
        found.append(preview := Preview(Card(node, links)))
        try:
            if action is RETRY:
                preview.resumptions = resumptions(node, links)
            elif not action.fits(draw(node, links)):
                preview.refusal = _("This does not apply to the run as it is now.")
        except JobflowError as error:
            preview.refusal = str(error)
    return found


def _has_changed(node: Node) -> bool:
    return not rows().filter(pk=node.id, version=node.version).exists()


def carry_out(
    request: HttpRequest, action: Action, chosen: Sequence[Node], links: Links
) -> list[UUID]:
    """Return the runs that it changed. A refusal of one does not hold up the others."""
    done: list[UUID] = []
    resumed: set[UUID] = set()
    refusals: Counter[str] = Counter()
    for node in chosen:
        title = Card(node, links).title
        try:
            # The retry of one step may already have resumed its siblings.
            is_covered = action is RETRY and node.root_id in resumed and _has_changed(node)
            successor = None if is_covered else action.perform(db.key(node.id))
        except JobflowError as error:
            refusals[str(error)] += 1
        else:
            record(request, MODELS[node.kind], node.id, title, f"{action.done}.", action.log_flag)
            resumed.add(node.root_id or node.id)
            done.append(UUID(successor) if successor else node.id)
    if done:
        many = ngettext("%d run", "%d runs", len(done)) % len(done)
        messages.success(request, f"{action.done}: {title if len(chosen) == 1 else many}.")
    for reason, count in refusals.most_common(5):
        left = (
            ngettext("%d run was left as it is.", "%d runs were left as they are.", count) % count
        )
        messages.warning(request, reason if len(chosen) == 1 else f"{left} {reason}")
    return done
