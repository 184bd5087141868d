"""The cells of the lists. `RunList` has given each row its `card`, `owner` and `among`."""

from typing import Any

from django.contrib import admin
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext_lazy as _
from django.utils.translation import ngettext

from django_jobflow.admin import times
from django_jobflow.admin.cards import icon
from django_jobflow.models.fields import to_datetime
from django_jobflow.rules.names import JOB, STEP, SUCCEEDED


def _live(row: Any, part: str, html: object) -> SafeString:
    return format_html('<div id="jf-{}-{}" data-live>{}</div>', part, row.id, html)


def _below(text: object, tone: str = "quiet") -> SafeString | str:
    return format_html('<div class="jf-below jf-{}">{}</div>', tone, text) if text else ""


@admin.display(description=_("name"))
def title(row: Any) -> SafeString:
    card = row.card
    place: object = ""
    if row.among:
        place = f"#{row.position + 1}"
    elif row.parent_id:
        place = _("in a pipeline") if row.role == STEP else _("callback: %s") % row.role
    return format_html(
        '<a class="jf-name" href="{}" title="{}">{}{}</a>{}',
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
