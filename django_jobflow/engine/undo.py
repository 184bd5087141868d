"""Undoes a halted pipeline with a mirror image of it, whose jobs call `compensate()`."""

from collections import defaultdict
from collections.abc import Sequence

from django_jobflow import db
from django_jobflow.db.queries import STEPS
from django_jobflow.engine.callbacks import ADDED_POSITION, hook_job
from django_jobflow.engine.draft import Draft
from django_jobflow.engine.flow import Flow
from django_jobflow.engine.tree import Tree
from django_jobflow.rules import flags
from django_jobflow.rules.endings import fires, needs_undo
from django_jobflow.rules.names import BATCH, CHAIN, JOB, SUCCEEDED, UNDO
from django_jobflow.rules.record import Record, has_steps, read_spec

Steps = dict[str | None, list[Record]]


def begin(flow: Flow, pipeline: Record) -> bool:
    """Start the undo, if there is anything to undo. The pipeline ends when the undo does."""
    if not fires(UNDO, pipeline.halt):
        return False
    tree = flow.tree
    steps = _steps_to_undo(tree, pipeline)
    if not steps[pipeline.id]:
        return False
    draft = Draft(tree.now)
    top = _mirror(pipeline, pipeline, tree.now)
    top.role, top.position = UNDO, ADDED_POSITION
    draft.plan.top_ids.append(top.id)
    todo = [(pipeline, top)]
    while todo:
        original, mirror = todo.pop()
        images = []
        for step in reversed(steps[original.id]):
            if steps[step.id]:
                images.append(_mirror(step, mirror, tree.now))
                todo.append((step, images[-1]))
            else:
                images.append(hook_job(step, mirror, flags.CALLS_COMPENSATE, tree.now))
        if original.kind == JOB and needs_undo(original):  # after the work that it returned
            images.append(hook_job(original, mirror, flags.CALLS_COMPENSATE, tree.now))
        for position, image in enumerate(images):
            image.position = position
            if position and mirror.kind == CHAIN:
                images[position - 1].next_id = image.id
        for image in images:
            if image.kind == JOB:
                draft.add_leaf(image)
        mirror.pending = len(images)
        draft.add_parent(mirror)
    pipeline.flags |= flags.UNDOING | flags.HAS_CALLBACKS
    pipeline.pending = 1
    flow.release(tree.insert(draft.close()))
    return True


def _steps_to_undo(tree: Tree, pipeline: Record) -> Steps:
    """For each node, its steps that have something to undo in or under them, in order."""
    found: list[Record] = []

    def visit(page: Sequence[Record]) -> list[Record]:
        found.extend(node for node in page if has_steps(node) or needs_undo(node))
        return [node for node in page if has_steps(node)]

    tree.descend([pipeline], STEPS, visit)
    steps: Steps = defaultdict(list)
    for node in reversed(found):  # Children come before their parents this way round.
        if steps[node.id] or needs_undo(node):
            steps[node.parent_id].append(node)
    for siblings in steps.values():
        siblings.sort(key=lambda node: node.position)
    return steps


def _mirror(original: Record, parent: Record, now: int) -> Record:
    return Record(
        db.new_key(),
        kind=BATCH if original.kind == BATCH else CHAIN,
        name=original.name,
        root_id=parent.root_id or parent.id,
        parent_id=parent.id,
        depth=parent.depth + 1,
        queue=original.queue,
        flags=parent.flags & flags.SYNC,
        created_at=now,
    )


def mark_undone(tree: Tree, compensations: list[Record]) -> None:
    ids = [read_spec(job.spec).target or "" for job in compensations if job.status == SUCCEEDED]
    for target in tree.load_with_ancestors(ids):
        target.flags |= flags.UNDONE
