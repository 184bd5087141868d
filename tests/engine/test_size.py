"""Long, wide and deep trees. To try a larger size: JOBFLOW_SIZE=5000"""

import os

import pytest
from django.db import connection

from django_jobflow import LimitExceeded, batch, chain, job
from django_jobflow.models import Node, Ticket
from tests.app.jobs import Undoable, boom, echo, noop

SIZE = int(os.environ.get("JOBFLOW_SIZE", "300"))


def nested(levels):
    work = echo(1)
    for level in range(levels):
        work = (chain if level % 2 else batch)([work])
    return work


SHAPES = {
    "long": (lambda: chain(noop() for _ in range(SIZE)), SIZE),
    "batches": (lambda: chain(batch([noop()] * 10) for _ in range(50)), 500),
    "deep": (lambda: nested(100), 1),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_big_tree_is_cancelled_resumed_run_shown_and_deleted(drain, shape):
    build, jobs = SHAPES[shape]
    run = build().dispatch().cancel()
    assert (run.status, run.counts["cancelled"]) == ("cancelled", jobs)
    assert run.retry().waiting_for
    drain()
    assert (run.refresh().status, run.tries, run.failures) == ("succeeded", jobs, [])
    assert run.as_dict()["done"] == jobs
    if shape == "deep":
        assert repr(run.result) == "[" * 50 + "1" + "]" * 50
    run.forget()
    assert not Node.objects.exists()


@pytest.mark.parametrize("levels", [101, 2000])
def test_a_tree_that_is_too_deep_is_refused(levels):
    with pytest.raises(LimitExceeded, match=r"100 levels.*MAX_DEPTH"):
        nested(levels).dispatch()
    assert not Node.objects.exists()


@job
def forever():
    return forever()


def test_a_job_that_keeps_returning_itself_fails_at_the_depth_limit(drain, settings):
    settings.JOBFLOW = {"MAX_DEPTH": 5}
    run = forever().dispatch()
    drain()
    assert (run.refresh().status, run.error.type, run.tries) == ("failed", "LimitExceeded", 6)


class Continued(Undoable):
    def handle(self):
        return noop()


def test_the_statements_of_a_retry_do_not_grow_with_the_width(drain):
    def statements(width):
        members = batch([Continued("a")] * width)
        run = chain([members, boom()]).undo_on_failure().dispatch()
        drain()
        seen = []
        with connection.execute_wrapper(lambda do, *args: seen.append(1) or do(*args)):
            run.retry()
        run.cancel()
        return len(seen)

    assert statements(16) == statements(4)


@pytest.mark.parametrize("width", [3, 1_700])
def test_batches_that_are_released_together_queue_one_after_another(width):
    """Jobs that are claimed together then share parents and pages, as they do after a dispatch."""
    run = batch([batch([noop()] * width)] * 3).dispatch()

    def queued():
        return list(Ticket.objects.order_by("due_at").values_list("node_id", flat=True))

    as_dispatched = queued()
    run.cancel().retry()
    assert len(as_dispatched) == 3 * width
    assert queued() == as_dispatched
