"""Sets the stored tree beside the model's."""

from collections import defaultdict

from django_jobflow import db
from django_jobflow.models import Node, Ticket
from django_jobflow.rules import flags
from tests.model.nodes import BAD

COLUMNS = ("id", "parent_id", "kind", "role", "status", "tries", "flags", "cause_id")


class Stored:
    def __init__(self):
        self.children = defaultdict(list)
        for row in Node.objects.order_by("position").values_list(*COLUMNS, named=True):
            self.children[row.parent_id].append(row)
        self.queued = set(Ticket.objects.values_list("node_id", flat=True))

    def difference(self, root):
        """The first way in which the model differs, or None. Gives its nodes the stored ids."""
        pairs = [(root, *self.children[None])]
        for node, row in pairs:
            node.id = db.key(row.id)
            models, rows = [*node.callbacks, *node.steps], self.children[row.id]
            if len(models) != len(rows):
                return f"{node} should have the children {models}, not {rows}"
            pairs += zip(models, rows, strict=True)
        for node, row in pairs:
            wanted = node.kind, node.role, node.status, node.tries, node.undone, node.is_ready
            is_undone = bool(row.flags & flags.UNDONE)
            found = row.kind, row.role, row.status, row.tries, is_undone, row.id in self.queued
            if node.halt == "failed":
                wanted, found = (*wanted, node.cause.id), (*found, db.key(row.cause_id))
            if wanted != found:
                return f"{node} should be {wanted}, not {found}"
        return None


def expected_view(job):
    """What the model says that a job should see while it runs."""
    host, cause = list(job.above())[-1].parent, None
    if host and host.status in BAD:
        culprit = host.cause or host
        holders = [host.steps.index(n) for n in culprit.above() if n.holder is host]
        cause = culprit.id, holders[0] if holders else None
    result = job.target.result if job.method == "compensate" else None
    return job.label, job.method, job.failed_tries + 1, result, job.previous, cause


def failures(node):
    for step in node.steps:
        yield from [step.id] if step.status in BAD else failures(step)


def drawing(node, indent=""):
    marks = [name for name in ("lenient", "undoes", "claimed", "undone") if getattr(node, name)]
    lines = [f"{indent}{node} {' '.join(marks)}"]
    lines += [drawing(child, indent + "  ") for child in (*node.steps, *node.callbacks)]
    return "\n".join(lines)
