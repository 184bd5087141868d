"""The numbers that describe a node, worked out from its row alone."""

from django_jobflow import db
from django_jobflow.models import Node
from django_jobflow.models.fields import to_micros
from django_jobflow.rules.counts import Counts, read_counts, share
from django_jobflow.rules.names import FINAL, RUNNING, STEP, SUCCEEDED
from django_jobflow.rules.record import SECOND, has_steps, read_report


def counts(node: Node) -> Counts:
    """Of the jobs under the node, and of the node itself if it is one."""
    own = share(node.kind, STEP, node.status, node.tries, node.flags, node.weight, node.report)
    return read_counts(node.counts).plus(own)


def done_and_total(node: Node) -> tuple[float | None, float | None]:
    if has_steps(node):
        totals = counts(node)
        return totals.jobs - totals.waiting - totals.running, totals.jobs
    report = read_report(node.report)
    return report.done, report.total


def fraction(node: Node) -> float | None:
    if node.status == SUCCEEDED:
        return 1.0
    if not has_steps(node):
        return read_report(node.report).fraction
    totals = counts(node)
    # Jobs that were given up fill the bar only while the pipeline can still succeed.
    goes_on = node.status not in FINAL and not node.halt
    if totals.weight:
        return (totals.weight_done + goes_on * totals.weight_dropped) / totals.weight
    return totals.succeeded / totals.jobs if totals.jobs else 0.0


def progress(node: Node) -> float | None:
    part = fraction(node)
    return None if part is None else round(part * 100, 2)


def duration(node: Node) -> float | None:
    if node.started_at is None:
        return None
    if node.finished_at:
        return max(0, to_micros(node.finished_at) - to_micros(node.started_at)) / SECOND
    return (
        max(0, db.now() - to_micros(node.started_at)) / SECOND if node.status == RUNNING else None
    )


def eta(node: Node) -> float | None:
    """Seconds left, if the rest goes at the same pace."""
    if node.status != RUNNING or node.halt or not (part := fraction(node)):
        return None
    return round((duration(node) or 0) * (1 - part) / part, 1)
