"""Works out results. Only jobs store one; a pipeline's comes from its steps."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

import msgspec

from django_jobflow.definition.registry import lookup
from django_jobflow.errors import UnknownJob
from django_jobflow.models import Node
from django_jobflow.rules import flags
from django_jobflow.rules.names import BATCH, CHAIN, STEP, SUCCEEDED, THEN
from django_jobflow.watching.nodes import among, nodes

_FIELDS = ("kind", "name", "flags", "status", "parent_id", "position")


def _takes_last(node: Node) -> bool:
    return node.kind == CHAIN or bool(node.flags & flags.CONTINUED)


def holders(succeeded: Collection[Node]) -> dict[UUID, Node]:
    """For each node, the job or batch whose result it has. An empty chain has none."""
    found: dict[UUID, Node] = {}
    level = {node.id: node for node in succeeded}
    while level:
        found |= {asker: node for asker, node in level.items() if not _takes_last(node)}
        askers = {node.id: asker for asker, node in level.items() if _takes_last(node)}
        lasts = nodes().only(*_FIELDS).filter(position__gte=0, next_id=None)
        level = {askers[n.parent_id]: n for n in among(lasts, "parent_id", askers) if n.parent_id}
    return found


def result_of(node: Node) -> Any:
    """None unless the node succeeded."""
    rows = nodes().defer(None).only(*_FIELDS, "result")
    answer: list[Any] = [None]
    level = {node.id: (node, answer, 0)}  # Each node, with the list and place that it fills.
    while level:
        found = holders([node for node, _, _ in level.values() if node.status == SUCCEEDED])
        jobs = {holder.id: asker for asker, holder in found.items() if holder.kind != BATCH}
        unread = [holder.id for holder in found.values() if holder.id in jobs and not _has(holder)]
        read = {job.id: job for job in among(rows, "id", unread)}
        members: dict[UUID | None, list[Any]] = {}
        for asker, holder in found.items():
            _, target, place = level[asker]
            if holder.kind == BATCH:
                target[place] = members[holder.id] = []
            else:
                target[place] = _decode(read.get(holder.id, holder))
        level = {}
        steps = rows.filter(position__gte=0).order_by("position")
        for member in among(steps, "parent_id", [key for key in members if key]):
            target = members[member.parent_id]
            level[member.id] = (member, target, len(target))
            target.append(None)
    return answer[0]


def _has(job: Node) -> bool:
    return "result" in vars(job)


def _decode(job: Node) -> Any:
    if not job.result:
        return None
    try:
        return lookup(job.name).decode_result(job.result)
    except UnknownJob:
        return msgspec.json.decode(job.result)


def previous_of(node: Node) -> Any:
    """The result of the step before a node, or before the pipelines that it begins."""
    while node.parent_id:
        parent = nodes().get(pk=node.parent_id)
        if node.role != STEP:
            return result_of(parent) if node.role == THEN or parent.status == SUCCEEDED else None
        if parent.kind == CHAIN and node.position:
            return result_of(nodes().get(parent_id=parent.id, position=node.position - 1))
        node = parent
    return None
