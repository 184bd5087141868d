"""The cells of the lists."""

from typing import Any

from django.contrib import admin
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from django_jobflow.admin import times
from django_jobflow.admin.cards import Card, icon, rows
from django_jobflow.admin.links import Links
from django_jobflow.admin.owners import owners_of
from django_jobflow.models import Node
from django_jobflow.models.fields import to_datetime
from django_jobflow.rules import flags
from django_jobflow.rules.names import JOB, STEP, SUCCEEDED, UNDO


def prepare(found: list[Node], links: Links, are_steps: bool) -> None:
    """Give each row what its cells need, with the same few queries for any number of rows."""
    roots = {node.id: node for node in found if not node.root_id}
    roots |= rows().in_bulk({node.root_id for node in found if node.root_id})
    owners = owners_of(roots.values())
    undoers = [node.id for node in found if node.flags & flags.UNDOES]
    undos = rows().filter(parent_id__in=undoers, position__lt=0, role=UNDO)
    stuck = {undo.parent_id for undo in undos if Card(undo, links).is_stuck_undo}
    for node in found:
        root = roots.get(node.root_id or node.id, node)
        vars(node).update(
            card=Card(node, links),
            root=Card(root, links),
            owner=owners.get(root.id, ""),
            is_step=are_steps,
            is_stuck=node.id in stuck,
        )


def _live(row: Any, part: str, html: object) -> SafeString:
    return format_html('<div id="jf-{}-{}" data-live>{}</div>', part, row.id, html)


def _below(text: object, tone: str = "quiet") -> SafeString | str:
    return format_html('<div class="jf-below jf-{}">{}</div>', tone, text) if text else ""


@admin.display(description=_("name"))
def title(row: Any) -> SafeString:
    card = row.card
    place: object = ""
    if row.is_step:
        place = f"#{row.position + 1}"
    elif row.parent_id:
        place = format_html(
            '{} <a href="{}">{}</a>',
            _("in") if row.role == STEP else _("%s, in") % row.role,
            row.root.url,
            row.root.title,
        )
    return format_html(
        '<a class="jf-name" data-run="{}" href="{}" title="{}">{}{}</a>{}',
        row.id.hex,
        card.url,
        row.name,
        icon(row.kind) if card.is_pipeline else "",
        card.title,
        _below(place),
    )


@admin.display(description=_("status"))
def state(row: Any) -> SafeString:
    card = row.card
    note = _below(card.note, "error" if row.error_type else "quiet")
    if card.has_steps and (failures := card.failures):
        note = _below(ngettext("%d job failed", "%d jobs failed", failures) % failures, "error")
    if row.is_stuck:
        note = _below(_("the undo is stuck"), "error")
    return _live(row, "status", format_html("{}{}", card.badge, note))


@admin.display(description=_("progress"))
def progress(row: Any) -> SafeString:
    card = row.card
    if not card.percent or (row.kind == JOB and row.status == SUCCEEDED and not card.figure):
        return _live(row, "progress", "")
    return _live(
        row, "progress", format_html("{}{}", card.bar, _below(card.figure or card.percent))
    )


@admin.display(description=_("queue"))
def queue_name(row: Any) -> str:
    return str(row.queue)


@admin.display(description=_("owner"))
def owner_name(row: Any) -> str:
    return str(row.owner)


@admin.display(description=_("dispatched"))
def dispatched(row: Any) -> SafeString:
    return _live(row, "dispatched", times.brief(row.created_at))


@admin.display(description=_("last seen"))
def last_seen(row: Any) -> SafeString:
    seen_at = row.card.report.seen_at
    return _live(row, "seen", times.brief(to_datetime(seen_at)) if seen_at else "")


@admin.display(description=_("duration"))
def duration(row: Any) -> SafeString:
    return _live(row, "duration", row.card.duration)


OF_PIPELINES = (title, state, progress, owner_name, dispatched, duration)
OF_JOBS = (title, state, progress, queue_name, owner_name, dispatched, duration)
OF_WATCHES = (title, state, progress, owner_name, last_seen, duration)
