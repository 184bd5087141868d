"""What end users may know of a run: no arguments, tracebacks or exception text."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, TypedDict
from uuid import UUID

import msgspec
from django.db.models.functions import Length
from django.utils.translation import gettext as _

from django_jobflow.models import Node
from django_jobflow.models.fields import to_micros, to_utc
from django_jobflow.rules.names import BATCH, EXPIRED, FAILED, SUCCEEDED
from django_jobflow.rules.record import read_error, read_report
from django_jobflow.watching import figures
from django_jobflow.watching.nodes import among, nodes
from django_jobflow.watching.results import holders

MAX_RESULT = 16_000  # characters of JSON


class Snapshot(TypedDict):
    id: str
    type: str
    status: str
    progress: float | None
    done: float | None
    total: float | None
    tries: int
    last_message: str | None
    meta: dict[str, Any]
    eta: float | None
    result: Any
    error: str | None
    last_ping_at: str | None
    created_at: str | None
    updated_at: str | None
    started_at: str | None
    completed_at: str | None
    version: int


def snapshots(rows: Sequence[Node]) -> list[Snapshot]:
    """The number of queries does not depend on the number of rows."""
    cause_ids = {node.cause_id for node in rows if node.cause_id and node.status == FAILED}
    causes = {cause.id: cause for cause in among(nodes().only("error"), "id", cause_ids)}
    results = _results([node for node in rows if not node.parent_id and node.status == SUCCEEDED])
    return [
        _snapshot(node, causes.get(node.cause_id or node.id, node), results.get(node.id))
        for node in rows
    ]


def _results(roots: list[Node]) -> dict[UUID, Any]:
    askers = {node.id: root_id for root_id, node in holders(roots).items() if node.kind != BATCH}
    small = nodes().defer(None).only("result").alias(size=Length("result"))
    return {
        askers[job.id]: msgspec.json.decode(job.result or "null")
        for job in among(small.filter(size__lte=MAX_RESULT), "id", askers)
    }


def _snapshot(node: Node, cause: Node, result: Any) -> Snapshot:
    report = read_report(node.report)
    done, total = figures.done_and_total(node)
    return {
        "id": str(node.id),
        "type": node.name or node.kind,
        "status": node.status,
        "progress": figures.progress(node),
        "done": done,
        "total": total,
        "tries": figures.counts(node).tries,
        "last_message": report.message or None,
        "meta": dict(report.meta),
        "eta": figures.eta(node),
        "result": result,
        "error": _public_error(cause) if node.status in (FAILED, EXPIRED) else None,
        "last_ping_at": _text(report.seen_at),
        "created_at": _text(node.created_at),
        "updated_at": _text(node.updated_at or node.created_at),
        "started_at": _text(node.started_at),
        "completed_at": _text(node.finished_at),
        "version": node.version,
    }


def _public_error(cause: Node) -> str:
    error = read_error(cause.error)
    if error and error.public and error.message:
        return error.message
    return _("Something went wrong.")


def _text(moment: datetime | int | None) -> str | None:
    if moment is None:
        return None
    return to_utc(moment if isinstance(moment, int) else to_micros(moment)).isoformat()
