"""Adds the work that a job returned or added, together with the job's success."""

from django_jobflow.db import queries
from django_jobflow.engine import limits
from django_jobflow.engine.flow import Flow
from django_jobflow.rules import flags
from django_jobflow.rules.names import BATCH, CANCELLED, JOB, SKIPPED
from django_jobflow.rules.outcome import Plan
from django_jobflow.rules.record import Record


def continue_with(flow: Flow, job: Record, plan: Plan) -> None:
    """The job stays running, with the returned work as its one step."""
    job.flags |= flags.CONTINUED | flags.GROWN
    job.pending = 1
    if job.flags & flags.LIMITED:
        limits.free(flow.tree, [job])
    steps = flow.tree.insert(plan)
    if job.stop:
        flow.stop([job], CANCELLED, job.stop)
    else:
        flow.release(steps)


def add(flow: Flow, job: Record, plan: Plan) -> None:
    tree = flow.tree
    anchor = job
    while (pipeline := tree.nodes[anchor.parent_id or ""]).kind == JOB:
        anchor = pipeline
    if pipeline.flags & flags.GROWN:
        tree.flush()  # The queries below go by positions, which an earlier addition has changed.
    if pipeline.kind == BATCH:
        first = queries.last_position(tree.session, pipeline.id) + 1
    else:
        first = anchor.position + 1
        if anchor.next_id:
            for page in tree.children([pipeline], queries.steps_from(first)):
                for step in page:
                    step.position += len(plan.top_ids)
    added = tree.insert(plan)
    for position, step in enumerate(added, first):
        step.position = position
    pipeline.flags |= flags.GROWN
    pipeline.pending += len(added)
    if pipeline.kind != BATCH:
        added[-1].next_id, anchor.next_id = anchor.next_id, added[0].id
    if job.stop or pipeline.halt:
        flow.stop(added, CANCELLED if job.stop else SKIPPED)
    elif pipeline.kind == BATCH:
        flow.release(added)
