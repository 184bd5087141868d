"""Turns the work that a user built into rows, before any transaction begins."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from django_jobflow import db
from django_jobflow.conf import conf
from django_jobflow.db.access import key_maker
from django_jobflow.definition import middleware
from django_jobflow.definition.job import Job
from django_jobflow.definition.pipeline import Chain, Pipeline
from django_jobflow.definition.work import PLAIN, Setup, Work
from django_jobflow.engine.draft import Draft
from django_jobflow.engine.profile import Profile, gates_of, profile_of
from django_jobflow.errors import DispatchError, LimitExceeded
from django_jobflow.rules import flags
from django_jobflow.rules.lanes import due_time
from django_jobflow.rules.names import BATCH, CATCH, CHAIN, DEFAULT_QUEUE, FINALLY, STEP, THEN
from django_jobflow.rules.outcome import Plan
from django_jobflow.rules.record import Record, Spec, change_spec, dump_spec

_BULKY = 32_000  # characters of arguments
Walk = Iterator[Any]  # yields the walks of the level below, so that nothing recurses


class Place(Struct):
    """Where siblings go, and what they inherit."""

    parent: Record | None = None
    role: str = STEP
    first_position: int = 0
    queue: str = DEFAULT_QUEUE
    priority: int = 0
    released_at: int | None = None


class Planner:
    def __init__(self, bits: int = 0, scheduled_for: int | None = None) -> None:
        """Every node gets the flags in `bits`."""
        self.now = db.now()
        self.first: Record | None = None
        self.root_names: list[str] = []
        self._draft = Draft(self.now)
        self._bits = bits
        self._base = Spec(context=middleware.capture(), scheduled_for=scheduled_for)
        self._new_key = key_maker()
        self._limits = conf()
        self._jobs, self._pipelines = count(1), count(1)
        self._profiles: dict[object, Profile] = {}
        self._top = Record("")  # what to set on each node of the first level
        self._top_spec: dict[str, Any] = {}

    def roots(self, works: Iterable[Work], like: Record, unique_key: str | None = None) -> Plan:
        """Plan new trees, released. They take the owner, flags and any id of `like`."""
        self._top = like
        self._top_spec = {"unique_key": unique_key} if unique_key else {}
        return self._run(works, Place(released_at=self.now))

    def steps(self, works: Iterable[Work], under: Record, added_by: tuple[str, ...]) -> Plan:
        """Plan new steps for a stored node, unreleased."""
        self._top_spec = {"added_by": added_by}
        return self._run(works, Place(under, queue=under.queue, priority=under.priority))

    def count_job(self) -> None:
        """Count a job of the same dispatch that is planned elsewhere."""
        if next(self._jobs) > self._limits.MAX_JOBS:
            raise self._too_many()

    def _too_many(self) -> LimitExceeded:
        return LimitExceeded(
            f"One dispatch holds more than {self._limits.MAX_JOBS:,} jobs, which is the limit in"
            " JOBFLOW['MAX_JOBS']."
        )

    def _run(self, works: Iterable[Work], place: Place) -> Plan:
        stack = [self._siblings(works, place, top=True)]
        while stack:
            if below := next(stack[-1], None):
                stack.append(below)
            else:
                stack.pop()
        return self._draft.close()

    def _siblings(self, works: Iterable[Work], place: Place, top: bool = False) -> Walk:
        parent, draft, released_at = place.parent, self._draft, place.released_at
        depth = parent.depth + 1 if parent else 0
        in_chain = parent is not None and parent.kind == CHAIN and place.role == STEP
        template = Record(
            "",
            role=place.role,
            root_id=(parent.root_id or parent.id) if parent else None,
            parent_id=parent.id if parent else None,
            depth=depth,
            queue=place.queue,
            priority=place.priority,
            flags=self._bits | (self._top.flags if top else 0),
            owner_key=self._top.owner_key if top else None,
            created_at=self.now,
        )
        previous: Record | None = None
        leaf: Record | None = None  # Held back one turn, until its `next_id` is known.
        for position, work in enumerate(works, place.first_position):
            node = self._node(work, template)
            if parent:
                node.position = position
            if top:
                self._mark_top(node)
            elif parent and place.role == STEP:
                parent.pending += 1
            if previous and in_chain:
                previous.next_id, released_at = node.id, None
            if leaf:
                draft.add_leaf(leaf)
            previous = leaf = node
            if released_at is not None:
                node.due_at = due_time(node, released_at)
                if node.args is not None:
                    draft.enqueue(node)
            if node.args is None or work._setup is not PLAIN:
                yield from self._below(work, node, place)
                if node.pending or node.flags & flags.HAS_CALLBACKS:
                    draft.add_parent(node)
                    leaf = None
        if leaf:
            draft.add_leaf(leaf)

    def _mark_top(self, node: Record) -> None:
        node.id = self._top.id or node.id
        if self._top_spec:
            change_spec(node, **self._top_spec)
        self.first = self.first or node
        self._draft.plan.top_ids.append(node.id)
        self.root_names.append(node.name)

    def _below(self, work: Work, node: Record, place: Place) -> Walk:
        setup = work._setup
        queue, priority = _inherited(setup, place.queue, place.priority)
        if isinstance(work, Pipeline):
            yield self._siblings(work.members(), Place(node, STEP, 0, queue, priority, node.due_at))
            if not node.pending and node.due_at is not None:
                self._draft.plan.empty_ids.append(node.id)
        groups = {THEN: setup.then, CATCH: setup.catch, FINALLY: setup.finally_}
        position = -sum(map(len, groups.values()))
        for role, callbacks in groups.items():
            if callbacks:
                node.flags |= flags.HAS_CALLBACKS | (role == FINALLY) * flags.HAS_FINALLY
                yield self._siblings(callbacks, Place(node, role, position, queue, priority))
                position += len(callbacks)

    def _node(self, work: Work, template: Record) -> Record:
        node, setup, is_job = replace(template), work._setup, isinstance(work, Job)
        node.id = self._new_key()
        if node.depth + (not is_job) > self._limits.MAX_DEPTH:
            raise LimitExceeded(
                f"The pipeline nests more than {self._limits.MAX_DEPTH} levels deep, which is the"
                " limit in JOBFLOW['MAX_DEPTH']. Work that a job returns counts as a level; to"
                " repeat a job, put it in a chain and call current().add()."
            )
        if next(self._jobs if is_job else self._pipelines) > self._limits.MAX_JOBS:
            raise self._too_many()
        if isinstance(work, Job):
            self._fill_job(node, work)
        elif isinstance(work, Pipeline):
            node.kind, node.name = CHAIN if isinstance(work, Chain) else BATCH, work.name
            if setup is not PLAIN:
                node.flags |= setup.allow_failures * flags.ALLOWS_FAILURES
                node.flags |= setup.undo * flags.UNDOES
                node.spec = dump_spec(Spec(delay=setup.delay, run_at=setup.run_at))
        if setup is not PLAIN:
            node.queue, node.priority = _inherited(setup, node.queue, node.priority)
        return node

    def _fill_job(self, node: Record, job: Job) -> None:
        jobtype = job._type
        profile = self._profiles.get(type(job)) if job._setup is PLAIN else None
        if profile is None:
            profile = profile_of(job, self._base, self.now)
            if profile.options.atomic and db.alias() != "default":
                raise DispatchError(
                    f"{jobtype.name} is atomic, but jobflow is routed to the database"
                    f" {db.alias()!r}, so the job's writes cannot commit together with its success."
                )
            if job._setup is PLAIN:
                self._profiles[type(job)] = profile
        options, bits = profile.options, profile.flags
        node.weight, node.spec = profile.weight, profile.spec_text
        node.name = jobtype.name
        node.args = jobtype.encode(job)
        node.queue = options.queue or node.queue
        if options.priority is not None:
            node.priority = options.priority
        node.flags |= bits | flags.BULKY if len(node.args) > _BULKY else bits
        if bits & flags.LIMITED:
            node.spec = dump_spec(replace(profile.spec, gates=gates_of(job, options)))


def _inherited(setup: Setup, queue: str, priority: int) -> tuple[str, int]:
    return setup.queue or queue, priority if setup.priority is None else setup.priority
