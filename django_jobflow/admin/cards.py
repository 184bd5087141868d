"""A node as every page shows it, worked out from its row alone."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from django.db.models import QuerySet
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from django_jobflow.admin import times
from django_jobflow.admin.links import Links
from django_jobflow.models import Node
from django_jobflow.models.node import STATUS_LABELS
from django_jobflow.rules import flags, names
from django_jobflow.rules.counts import Counts
from django_jobflow.rules.record import Report, has_steps, read_report
from django_jobflow.watching import figures
from django_jobflow.watching.nodes import nodes

UNDONE = "undone"
_HOOKS = {flags.CALLS_FAILED: "failed()", flags.CALLS_COMPENSATE: "compensate()"}
_BAR_ORDER = (names.SUCCEEDED, UNDONE, names.FAILED, names.EXPIRED, names.CANCELLED, names.RUNNING)


def rows() -> QuerySet[Node]:
    """With no column that may be large."""
    return nodes().defer("error")


def short(name: str) -> str:
    """A job's name without its module."""
    return name.rpartition(".")[2] if all(map(str.isidentifier, name.split("."))) else name


def icon(name: str) -> SafeString:
    return format_html('<svg class="jf-icon" aria-hidden="true"><use href="#jf-{}"/></svg>', name)


class Share(NamedTuple):
    """So many jobs in one state."""

    tone: str
    size: int

    @property
    def label(self) -> str:
        return f"{self.size:,} {_('undone') if self.tone == UNDONE else STATUS_LABELS[self.tone]}"


def shares(counts: Counts) -> list[Share]:
    """The troubles first. An undone job keeps its status, but no longer counts as a success."""
    sizes = counts.by_status | {UNDONE: min(counts.undone, counts.succeeded)}
    sizes[names.SUCCEEDED] -= sizes[UNDONE]
    first = (names.FAILED, names.EXPIRED, names.RUNNING)
    return [Share(tone, sizes[tone]) for tone in dict.fromkeys([*first, *sizes]) if sizes[tone] > 0]


def bar(parts: Iterable[tuple[str, float]], percent: float, label: str) -> SafeString:
    """Drawn with SVG attributes, since a strict CSP forbids a width in `style`."""
    start, rects = 0.0, []
    for tone, part in parts:
        rects.append((tone, f"{start:.2%}", f"{part:.2%}"))
        start += part
    return format_html(
        '<svg class="jf-bar" role="progressbar" aria-valuenow="{}" aria-label="{}">{}</svg>',
        f"{percent:.0f}",
        label,
        format_html_join("", '<rect class="jf-{}" x="{}" width="{}" height="100%"/>', rects),
    )


class Card:
    def __init__(self, node: Node, links: Links) -> None:
        self.node, self.links = node, links
        self.has_steps = has_steps(node)
        self.is_pipeline = node.kind in (names.CHAIN, names.BATCH)
        self.is_live = node.status not in names.FINAL
        self.hook = next((name for bit, name in _HOOKS.items() if node.flags & bit), "")

    @property
    def url(self) -> str:
        return self.links.run(self.node.kind, self.node.id)

    @property
    def kind(self) -> str:
        kinds = {"job": _("job"), "chain": _("chain"), "batch": _("batch"), "watch": _("watch")}
        return kinds[self.node.kind]

    @cached_property
    def title(self) -> str:
        node = self.node
        if node.role == names.UNDO:
            return _("Undo %s") % (node.name or self.kind)
        name = short(node.name) if node.kind == names.JOB else node.name
        return f"{name}.{self.hook}" if self.hook else name or node.name or self.kind.capitalize()

    @cached_property
    def counts(self) -> Counts:
        return figures.counts(self.node)

    @cached_property
    def report(self) -> Report:
        return read_report(self.node.report)

    @property
    def shares(self) -> list[Share]:
        return shares(self.counts) if self.has_steps else []

    @property
    def failures(self) -> int:
        return self.counts.failed + self.counts.expired

    @property
    def is_delayed(self) -> bool:
        due_at = self.node.due_at
        return self.node.status == names.WAITING and bool(
            due_at and times.seconds_since(due_at) < 0
        )

    @property
    def is_stuck_undo(self) -> bool:
        return self.node.role == names.UNDO and self.node.status in (names.FAILED, names.CANCELLED)

    @property
    def tone(self) -> str:
        """Picks the colour and the icon."""
        if self.node.flags & flags.UNDONE and self.node.status == names.SUCCEEDED:
            return UNDONE
        return self.node.status

    @property
    def status(self) -> str:
        node = self.node
        if self.is_stuck_undo:
            return _("stuck")
        if node.flags & flags.UNDONE:
            return (
                _("undone") if self.tone == UNDONE else _("%s, undone") % STATUS_LABELS[node.status]
            )
        if self.is_live and node.flags & flags.UNDOING:
            return _("undoing")
        if self.is_live and (node.stop or node.halt):
            return _("stopping")
        return str(STATUS_LABELS[node.status])

    @property
    def icon(self) -> SafeString:
        return icon(self.tone)

    @property
    def badge(self) -> SafeString:
        html = '<span class="jf-badge jf-{}">{}{}</span>'
        return format_html(html, self.tone, self.icon, self.status)

    @property
    def duration(self) -> str:
        if self.node.status == names.SKIPPED:
            return ""
        return times.span(figures.duration(self.node))

    @property
    def note(self) -> str:
        """The one thing most worth knowing beside the status."""
        node = self.node
        if self.is_delayed:
            return (_("retry %s") if node.failed_tries else _("due %s")) % times.relative(
                node.due_at
            )
        if node.status == names.RUNNING and not self.has_steps:
            return self.report.message
        return node.error_type or ""

    @property
    def percent(self) -> str:
        part = figures.fraction(self.node)
        return "" if part is None else f"{int(part * 100)}%"

    @property
    def figure(self) -> str:
        """Such as "3 of 10"."""
        done, total = figures.done_and_total(self.node)
        if self.has_steps:
            done = self.counts.succeeded
        if done is None or not total:
            return ""
        return _("%(done)s of %(total)s") % {"done": f"{done:,.0f}", "total": f"{total:,.0f}"}

    @property
    def bar(self) -> SafeString:
        part = figures.fraction(self.node) or 0
        parts = [(self.tone, part)]
        if self.has_steps and self.counts.jobs:
            sizes = dict(self.shares)
            # A share too small to see is drawn larger: one failure in 50,000 matters.
            parts = [(t, max(0.015, sizes[t] / self.counts.jobs)) for t in _BAR_ORDER if t in sizes]
            whole = max(1, sum(size for _tone, size in parts))
            parts = [(tone, size / whole) for tone, size in parts]
        return bar(parts, part * 100, _("Progress"))
