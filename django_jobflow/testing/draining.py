"""Runs the queue in the test's own process and transaction."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from uuid import UUID

from django.db import connections
from django.test import TestCase

from django_jobflow.definition.options import queue_name
from django_jobflow.rules.names import FAILED
from django_jobflow.rules.record import has_steps
from django_jobflow.running.inline import inline
from django_jobflow.watching.nodes import among, nodes
from django_jobflow.watching.run import Run


def run_jobs(
    *,
    queues: str | Collection[str] = (),
    through_delays: bool = False,
    raise_errors: bool = False,
    max_tries: int = 10_000,
) -> list[Run]:
    """Run what is due, and whatever that releases. Return the jobs that ran, in order.

    `through_delays` also runs what waits for a delay, a retry or a rate limit. With `raise_errors`,
    the exception of the first job that failed for good is raised at the end.
    """
    names = [queue_name(name) for name in ([queues] if isinstance(queues, str) else queues)]
    tried: list[str] = []
    with inline() as here:
        outcomes = here.drain(names, through_delays)
        while len(tried) <= max_tries:
            with as_if_committed():
                outcome = next(outcomes, None)
            if outcome is None:
                break
            tried.append(outcome.job.id)
    if len(tried) > max_tries:
        raise AssertionError(
            f"Jobs were still coming after {max_tries:,} tries. If none of them repeats for ever,"
            " raise max_tries."
        )
    ids = {UUID(job_id): job_id for job_id in tried}
    found = {node.id: Run(node) for node in among(nodes(), "id", ids)}
    runs = [found[run_id] for run_id in ids if run_id in found]
    for run in runs:
        if raise_errors and run.status == FAILED and not has_steps(run.node):
            raise here.raised[ids[run.id]]
    return runs


@contextmanager
def as_if_committed() -> Iterator[None]:
    """Call the `on_commit` hooks that the block adds, which a test's transaction never would."""
    open_ones = [c for c in connections.all(initialized_only=True) if c.in_atomic_block]
    earlier = [len(connection.run_on_commit) for connection in open_ones]
    with ExitStack() as stack:
        for connection in open_ones:
            stack.enter_context(
                TestCase.captureOnCommitCallbacks(using=connection.alias, execute=True)
            )
        yield
    # Django leaves them listed, for a `captureOnCommitCallbacks` around us to call again.
    for connection, count in zip(open_ones, earlier, strict=True):
        del connection.run_on_commit[count:]
