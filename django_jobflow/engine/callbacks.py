"""Releases the callbacks that an ending calls for, and skips the others."""

from collections import defaultdict

from django_jobflow import db
from django_jobflow.db.queries import CALLBACKS
from django_jobflow.engine.draft import Draft
from django_jobflow.engine.flow import Flow
from django_jobflow.engine.tree import Tree
from django_jobflow.rules import flags
from django_jobflow.rules.endings import fires
from django_jobflow.rules.names import CATCH, FINAL, FINALLY, SKIPPED, THEN
from django_jobflow.rules.record import Record, Spec, dump_spec, read_spec

ADDED_POSITION = -(2**30)  # of callbacks that the engine adds: before those given at dispatch


def release_due(flow: Flow, nodes: list[Record]) -> None:
    tree = flow.tree
    groups: defaultdict[str | None, list[str]] = defaultdict(list)
    for page in tree.children([node for node in nodes if node.status in FINAL], CALLBACKS):
        for callback in page:
            if callback.status not in FINAL:
                groups[callback.parent_id].append(callback.id)
    tree.load([callback_id for ids in groups.values() for callback_id in ids])
    due, unwanted = [], []
    for node in nodes:
        callbacks = tree.load(groups[node.id])
        others_open = any(callback.role in (THEN, CATCH) for callback in callbacks)
        for callback in callbacks:
            if callback.due_at is not None:
                continue
            if not fires(callback.role, node.status):
                unwanted.append(callback)
            elif callback.role != FINALLY or not others_open:
                due.append(callback)
    flow.stop(unwanted, SKIPPED)
    flow.release(due)


def add_failed_hooks(tree: Tree, jobs: list[Record]) -> None:
    """Give each job that failed a `catch` which calls its own `failed()`."""
    draft = Draft(tree.now)
    for job in jobs:
        if fires(CATCH, job.status):
            hook = hook_job(job, job, flags.CALLS_FAILED, tree.now)
            hook.role, hook.position = CATCH, ADDED_POSITION
            job.flags |= flags.HAS_CALLBACKS
            draft.add_leaf(hook)
    tree.insert(draft.close())


def hook_job(target: Record, parent: Record, bits: int, now: int) -> Record:
    """A job that calls a method of `target` other than handle(), with the same arguments."""
    spec = read_spec(target.spec)
    return Record(
        db.new_key(),
        name=target.name,
        root_id=parent.root_id or parent.id,
        parent_id=parent.id,
        depth=parent.depth + 1,
        queue=target.queue,
        priority=target.priority,
        flags=bits | parent.flags & flags.SYNC,
        spec=dump_spec(Spec(target=target.id, options=spec.options, context=spec.context)),
        created_at=now,
    )
