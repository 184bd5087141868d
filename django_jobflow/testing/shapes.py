"""One form for the work that a test expects and the work that is stored, to compare and show."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from django_jobflow.definition.job import Job
from django_jobflow.definition.pipeline import Chain, Pipeline
from django_jobflow.definition.registry import lookup
from django_jobflow.definition.work import Setup, Work
from django_jobflow.engine.callbacks import ADDED_POSITION
from django_jobflow.errors import JobflowError
from django_jobflow.models import Node
from django_jobflow.rules import flags
from django_jobflow.rules.names import BATCH, CATCH, CHAIN, DEFAULT_QUEUE, FINALLY, JOB, STEP, THEN
from django_jobflow.rules.record import read_spec
from django_jobflow.watching.nodes import nodes

_USUAL = {"queue": DEFAULT_QUEUE, "priority": 0}


@dataclass
class Shape:
    kind: str
    traits: dict[str, Any]
    job: Job | str = ""  # Text says why a stored job cannot be loaded.
    below: dict[str, list[Shape]] = field(default_factory=dict)  # by role
    node: Node | None = None

    def lines(self, prefix: str = "") -> Iterator[str]:
        title = self.kind if self.kind != JOB else str(self.job)[:300]
        traits = ", ".join(f"{k}={v!r}" for k, v in self.traits.items() if v != _USUAL.get(k))
        yield f"{prefix}{title} [{traits}]" if traits else f"{prefix}{title}"
        for role, shapes in self.below.items():
            for shape in shapes:
                yield from (f"  {line}" for line in shape.lines(f"{role}: " * (role != STEP)))


def expected_shape(work: Work) -> Shape:
    setup = work._setup
    groups = {THEN: setup.then, CATCH: setup.catch, FINALLY: setup.finally_}
    below = {role: [expected_shape(w) for w in works] for role, works in groups.items() if works}
    if isinstance(work, Pipeline):
        steps = [expected_shape(member) for member in work.members()]
        kind = CHAIN if isinstance(work, Chain) else BATCH
        return Shape(kind, _traits(work.name, setup), below={STEP: steps, **below})
    assert isinstance(work, Job)
    return Shape(JOB, _traits("", setup), work, below)


def _traits(name: str, setup: Setup) -> dict[str, Any]:
    traits = {
        "name": name or None,
        "queue": setup.queue,
        "priority": setup.priority,
        "delay": setup.delay,
        "run_at": setup.run_at,
        "allow_failures": setup.allow_failures or None,
        "undo_on_failure": setup.undo or None,
        **setup.overrides,
    }
    return {key: value for key, value in traits.items() if value is not None}


def stored_shapes() -> list[Shape]:
    """Every tree in the database, the oldest first, without what the engine added to it."""
    rows = nodes().defer(None).filter(kind__in=(JOB, CHAIN, BATCH), position__gt=ADDED_POSITION)
    children: defaultdict[UUID | None, list[Node]] = defaultdict(list)
    for node in rows.order_by("position", "created_at", "id"):
        children[node.parent_id].append(node)

    def shape_of(node: Node) -> Shape:
        spec = read_spec(node.spec)
        setup = Setup(
            spec.options or {},
            node.queue,
            node.priority,
            spec.delay,
            spec.run_at,
            allow_failures=bool(node.flags & flags.ALLOWS_FAILURES),
            undo=bool(node.flags & flags.UNDOES),
        )
        shape = Shape(node.kind, _traits(node.name * (node.kind != JOB), setup), node=node)
        if node.kind == JOB:
            shape.job = _load(node)
        for child in sorted(children[node.id], key=lambda child: child.role != STEP):
            shape.below.setdefault(child.role, []).append(shape_of(child))
        return shape

    return [shape_of(root) for root in children[None]]


def _load(node: Node) -> Job | str:
    try:
        return lookup(node.name, node.flags).decode(node.args or "")
    except JobflowError as error:
        return f"{node.name} ({error})"


def fits(expected: Shape, stored: Shape) -> bool:
    """Whether all that `expected` states is true of `stored`."""
    if expected.kind != stored.kind or not _same_job(expected.job, stored.job):
        return False
    if any(stored.traits.get(key) != value for key, value in expected.traits.items()):
        return False
    for role, wanted in expected.below.items():
        found = [shape for shape in stored.below.get(role, []) if not _was_added(shape)]
        if len(wanted) != len(found) or not all(map(fits, wanted, found, strict=True)):
            return False
    return True


def _was_added(shape: Shape) -> bool:
    return bool(shape.node and read_spec(shape.node.spec).added_by)


def _same_job(expected: Job | str, stored: Job | str) -> bool:
    if expected == stored:
        return True
    if isinstance(expected, Job) and type(stored) is type(expected):
        with suppress(JobflowError):  # A matcher such as mock.ANY cannot be stored.
            return expected._type.decode(expected._type.encode(expected)) == stored
    return False
