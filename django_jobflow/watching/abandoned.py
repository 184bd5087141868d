"""Does for many rows what `watch(id)` does for one whose process may have died."""

from collections.abc import Iterable, Sequence

from django_jobflow import db
from django_jobflow.engine import rescue
from django_jobflow.models import Node, Worker
from django_jobflow.rules.names import RUNNING
from django_jobflow.watching.nodes import among, nodes


def end_abandoned(rows: Iterable[Node]) -> bool:
    """End the watches and `dispatch_sync()` runs that lost their process. Return whether any."""
    roots = {node.root_id or node.id for node in rows if node.status == RUNNING}
    if not roots:
        return False
    callers = rescue.overdue(Worker.objects.using(db.alias()).filter(run_id__isnull=False))
    ended = [rescue.expire(root_id) for root_id in roots & {caller.run_id for caller in callers}]
    return any(ended)


def up_to_date(rows: Sequence[Node]) -> list[Node]:
    if not end_abandoned(rows):
        return list(rows)
    again = {node.id: node for node in among(nodes(), "id", [node.id for node in rows])}
    return [again.get(node.id, node) for node in rows]
