"""A tree of runs as text or JSON, for `jobflow show`."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from uuid import UUID

from django_jobflow.models import Node
from django_jobflow.rules import flags
from django_jobflow.rules.names import JOB, STEP, SUCCEEDED
from django_jobflow.rules.record import read_error
from django_jobflow.watching import figures
from django_jobflow.watching.nodes import among, nodes
from django_jobflow.watching.run import Run

_SHOWN = 50  # steps of one pipeline; past that, only some of those that have not succeeded
Children = dict[UUID | None, list[Node]]


def _children_below(top: Node) -> Children:
    children: Children = defaultdict(list)
    level = [top]
    while level:
        parent_ids = [node.id for node in level if node.counts]
        level = list(among(nodes().order_by("position"), "parent_id", parent_ids))
        for node in level:
            children[node.parent_id].append(node)
    return children


def _facts(node: Node) -> dict[str, Any]:
    error = read_error(node.error)
    return {
        "id": str(node.id),
        "kind": node.kind,
        "role": node.role,
        "name": node.name,
        "status": node.status,
        "queue": node.queue,
        "tries": figures.counts(node).tries,
        "progress": figures.progress(node),
        "duration": figures.duration(node),
        "undone": bool(node.flags & flags.UNDONE),
        "error": error and {"type": error.type, "message": error.message},
        "children": [],
        "callbacks": [],
    }


def as_json(run: Run) -> dict[str, Any]:
    top = _facts(run.node) | {"waiting_for": run.waiting_for, "counts": run.counts}
    entries: dict[UUID | None, dict[str, Any]] = {run.id: top}
    for parent_id, siblings in _children_below(run.node).items():  # Parents come first.
        for node in siblings:
            entries[node.id] = _facts(node)
            key = "children" if node.role == STEP else "callbacks"
            entries[parent_id][key].append(entries[node.id])
    return top


def as_lines(run: Run) -> Iterator[str]:
    children = _children_below(run.node)
    stack: list[tuple[Node | str, str, str]] = [(run.node, "", "")]
    while stack:
        node, branch, indent = stack.pop()
        yield branch + (node if isinstance(node, str) else _line(node))
        below = [] if isinstance(node, str) else _folded(children[node.id])
        for place, child in enumerate(reversed(below)):
            fork, rail = ("├─ ", "│  ") if place else ("└─ ", "   ")
            stack.append((child, indent + fork, indent + rail))
    if reason := run.waiting_for:
        yield f"Waiting for {reason}."
    if (error := run.error) and error.traceback:
        yield from ("", *map(printable, error.traceback.splitlines()))


def _folded(siblings: list[Node]) -> list[Node | str]:
    steps = [node for node in siblings if node.role == STEP]
    callbacks = [node for node in siblings if node.role != STEP]
    if len(steps) <= _SHOWN:
        return [*steps, *callbacks]
    shown = sorted(steps, key=lambda node: (not node.error, node.status == SUCCEEDED))[:_SHOWN]
    shown.sort(key=lambda node: node.position)
    return [*shown, f"and {len(steps) - _SHOWN:,} more; --json lists them all", *callbacks]


def _line(node: Node) -> str:
    role = "" if node.role == STEP else f"{node.role}: "
    title = node.name if node.kind == JOB else f"{node.kind} {node.name}".strip()
    notes = [node.status, *["undone"] * bool(node.flags & flags.UNDONE)]
    if node.tries > 1:
        notes.append(f"{node.tries} tries")
    error = read_error(node.error)
    cause = f"  {error.type}: {error.message[:200]}" if error else ""
    return printable(f"{role}{title} [{', '.join(notes)}] {node.id}{cause}")


def printable(text: str) -> str:
    """Keep a job's text from moving the cursor or starting a line of its own."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)
