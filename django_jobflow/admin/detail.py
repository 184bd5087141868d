"""Gathers the page of one run: a job, a pipeline or a watch."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.http import HttpRequest
from django.utils.translation import gettext as _

from django_jobflow import db
from django_jobflow.admin import payloads, times
from django_jobflow.admin.actions import ACTIONS
from django_jobflow.admin.base import may
from django_jobflow.admin.cards import Card, rows
from django_jobflow.admin.diagram import Box, draw
from django_jobflow.admin.links import Links
from django_jobflow.admin.owners import owners_of
from django_jobflow.admin.timeline import timeline
from django_jobflow.definition.registry import lookup
from django_jobflow.engine import checkpoint
from django_jobflow.errors import UnknownJob
from django_jobflow.models import Attempt, Node
from django_jobflow.models.fields import to_datetime
from django_jobflow.rules import flags
from django_jobflow.rules.names import JOB, RUNNING, STEP, WAITING
from django_jobflow.rules.record import Error, read_error, read_spec
from django_jobflow.watching import figures
from django_jobflow.watching.nodes import nodes
from django_jobflow.watching.waiting import waiting_for

_NEAREST = 4  # ancestors shown, beside the root
_MAX_OPENED = 10
_TRIES_A_PAGE = 20


@dataclass
class Trouble:
    card: Card
    error: Error
    stops_undo: bool


def describe(request: HttpRequest, node: Node, links: Links) -> dict[str, Any]:
    opened = _opened(request)
    top = draw(node, links, opened)
    card, offered = top.card, [a for a in ACTIONS if may(request, a.permission) and a.fits(top)]
    path = _path(node, links)
    root = (path[0] if path else None) or card
    has_diagram = card.has_steps or bool(top.callbacks)
    context = {
        "title": card.title,
        "card": card,
        "path": path,
        "offers": [(action, links.run(node.kind, node.id, action.name)) for action in offered],
        "history_url": links.run(node.kind, node.id, "history"),
        "facts": [(label, value) for label, value in _facts(card, root.node) if value],
        "waiting": _waiting(top),
        "eta": times.span(figures.eta(node), parts=1),
        "troubles": _troubles(top, links),
        "top": top if has_diagram else None,
        "timeline": timeline(top) if has_diagram else None,
        "opened": "".join(f"open={node_id}&" for node_id in opened[1 - _MAX_OPENED :]),
        "meta": payloads.of_meta(card.report.meta),
        "is_busy": card.is_live or card.counts.open_callbacks,
    }
    if not card.is_pipeline:
        context |= _tries(request, node)
    return context | (_job(node, links) if node.kind == JOB else {})


def _opened(request: HttpRequest) -> list[UUID]:
    ids = []
    for text in request.GET.getlist("open")[-_MAX_OPENED:]:
        with suppress(ValueError):
            ids.append(UUID(text))
    return ids


def _path(node: Node, links: Links) -> list[Card | None]:
    """From the root down. None stands for the levels left out."""
    path: list[Card | None] = []
    above = node.parent_id
    while above and len(path) < _NEAREST and (parent := rows().filter(pk=above).first()):
        path.insert(0, Card(parent, links))
        above = parent.parent_id
    if above and (root := rows().filter(pk=node.root_id or above).first()):
        path[:0] = [Card(root, links)] if root.id == above else [Card(root, links), None]
    return path


def _facts(card: Card, root: Node) -> list[tuple[str, object]]:
    node, seen_at = card.node, card.report.seen_at
    is_job, spec = node.kind == JOB, read_spec(node.spec)
    rules = {flags.ALLOWS_FAILURES: _("allowed"), flags.UNDOES: _("undo what succeeded")}
    return [
        (_("Job"), is_job and node.name),
        (_("Callback"), node.role != STEP and node.role),
        (_("Owner"), owners_of([root])[root.id]),
        (_("Queue"), is_job and node.queue),
        (_("Priority"), node.priority),
        (_("Failures"), ", ".join(rule for bit, rule in rules.items() if node.flags & bit)),
        (_("Tries"), not card.is_pipeline and node.tries),
        (_("Worker"), node.worker),
        (_("Dispatched"), times.full(node.created_at)),
        (_("Due"), card.is_delayed and times.full(node.due_at)),
        (
            _("Expires"),
            card.is_live and spec.expires_at and times.full(to_datetime(spec.expires_at)),
        ),
        (_("Started"), times.full(node.started_at)),
        (_("Last seen"), seen_at and times.full(to_datetime(seen_at))),
        (_("Ended"), times.full(node.finished_at)),
        (_("Id"), node.id),
    ]


def _waiting(top: Box) -> tuple[Card, str] | None:
    """What waits and why: the run itself or, if it has come to a standstill, a job in it."""
    card = top.card
    if card.node.status != WAITING:
        boxes = [box for box in top.walk() if not box.card.has_steps]
        released = [box for box in boxes if box.node.status == WAITING and box.node.due_at]
        if not released or any(box.node.status == RUNNING for box in boxes):
            return None
        card = released[0].card
    reason = waiting_for(card.node)
    return (card, reason) if reason else None


def _troubles(top: Box, links: Links) -> list[Trouble]:
    """The errors to read first: what stops an undo, and what stopped the run."""
    boxes = list(top.walk())
    undos = [box.node.cause_id for box in boxes if box.card.is_stuck_undo][:3]
    cause_id = top.node.cause_id
    if not cause_id:
        cause_id = next((box.node.id for box in boxes if box.node.error_type), None)
    ids = [node_id for node_id in dict.fromkeys([*undos, cause_id]) if node_id]
    found = {job.id: job for job in nodes().filter(pk__in=ids)}
    return [
        Trouble(Card(found[job_id], links), error, job_id in undos)
        for job_id in ids
        if job_id in found and (error := read_error(found[job_id].error))
    ]


def _tries(request: HttpRequest, node: Node) -> dict[str, Any]:
    attempts = Attempt.objects.using(db.alias()).filter(node_id=node.id).order_by("-pk")
    before = request.GET.get("before", "")
    if before.isdecimal() and len(before) < 19:
        attempts = attempts.filter(pk__lt=int(before))
    found = list(attempts[: _TRIES_A_PAGE + 1])
    return {
        "tries": [
            (attempt, read_error(attempt.error), times.full(attempt.finished_at))
            for attempt in found[:_TRIES_A_PAGE]
        ],
        "earlier_tries": str(found[-2].pk) if len(found) > _TRIES_A_PAGE else None,
    }


def _job(node: Node, links: Links) -> dict[str, Any]:
    target = read_spec(node.spec).target
    holder = UUID(target) if target else node.id
    args, result = nodes().filter(pk=holder).values_list("args", "result").first() or (None, None)
    unknown, task = "", None
    try:
        task = lookup(node.name, node.flags).cls._task
    except UnknownJob as error:
        unknown = str(error)
    return {
        "is_job": True,
        "arguments": payloads.of_call(args, task)
        if node.flags & flags.TASK
        else payloads.of_json(args),
        "checkpoint": payloads.of_json(checkpoint.latest(db.key(holder))),
        "result": [] if target else payloads.of_json(result),
        "target_url": target and links.run(JOB, holder),
        "unknown": unknown,
    }
