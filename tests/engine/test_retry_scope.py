import pytest

from django_jobflow import InvalidAction, batch, chain, current
from django_jobflow.running.inline import inline
from tests.app.jobs import Undoable, boom, flaky, noop, note, written
from tests.engine.holding import hold
from tests.engine.test_retry_and_cancel import Stubborn
from tests.recount import check_counters


def lenient(*members):
    return batch(members).allow_failures()


def test_cancelling_all_of_a_later_lenient_batch_starts_nothing_early(drain):
    later = lenient(noop()).then(note("then"))
    run = chain([note("first").delay_for(60), later, note("last")]).dispatch()
    run.children[1].children[0].cancel()
    drain(through_delays=False)
    assert written() == []
    drain()
    assert sorted(written()) == ["first", "last", "then"]
    assert run.refresh().status == "succeeded"


def test_retry_does_not_start_a_member_before_its_batch():
    run = chain([noop(), lenient(noop(), noop())]).dispatch()
    member = run.children[1].children[0].cancel()
    with pytest.raises(InvalidAction, match="not reached"):
        member.retry()


def test_retry_does_not_let_a_chain_overtake_a_step_that_runs_again(drain):
    run = chain([Undoable("a"), lenient(boom()), flaky("c")]).undo_on_failure().dispatch()
    drain()
    run.retry()
    with pytest.raises(InvalidAction, match="not reached"):
        run.children[1].retry()


def test_retry_is_refused_in_a_lenient_batch_that_is_being_cancelled(drain):
    run = lenient(noop(), boom()).dispatch()
    held = hold()
    drain()
    run.cancel()
    with pytest.raises(InvalidAction, match="still stopping"):
        run.children[1].retry()
    held.finish()
    assert run.refresh().status == "cancelled"


def test_retry_is_refused_under_a_pipeline_that_is_being_undone(drain):
    run = chain([Undoable("a"), lenient(boom()), boom()]).undo_on_failure().dispatch()
    with inline() as here:
        for _ in range(3):
            here.run_next("q:default")
    with pytest.raises(InvalidAction, match="still stopping"):
        run.children[1].children[0].retry()
    drain()
    check_counters(finished=True)


@pytest.mark.parametrize("depth", [1, 2])
def test_retry_inside_a_failed_chain_reruns_the_tolerated_failure_it_names(drain, depth):
    run = asked = chain([lenient(flaky("a")), flaky("b")]).dispatch()
    drain()
    for _ in range(depth):
        asked = asked.children[0]
    asked.retry()
    drain()
    assert written() == list("abab")
    assert (run.refresh().status, run.failures) == ("succeeded", [])


def test_retry_of_a_failed_chain_leaves_tolerated_failures_alone(drain):
    run = chain([lenient(flaky("a")), flaky("b")]).dispatch()
    drain()
    run.retry()
    drain()
    assert written() == list("abb")


def test_retry_of_a_lenient_batch_first_resumes_a_stuck_undo_in_it(drain):
    run = lenient(chain([Undoable("a"), Stubborn("b"), boom()]).undo_on_failure()).dispatch()
    drain()
    before = len(written())
    run.retry()
    drain()
    assert written()[before:] == ["stuck", "undo a"]


def test_a_pipeline_is_running_while_a_reopened_part_of_it_is():
    run = batch([lenient(noop()), noop()]).dispatch()
    run.children[0].children[0].cancel().retry()
    assert (run.refresh().status, run.children[0].status) == ("running", "running")


def test_an_outer_undo_leaves_out_what_an_inner_one_has_undone(drain):
    inner = chain([Undoable("b"), boom()]).undo_on_failure()
    run = chain([Undoable("a"), inner]).undo_on_failure().dispatch()
    drain()
    assert written() == ["a", "b", "boom", "undo b", "undo a"]
    assert run.callbacks[0].counts["succeeded"] == 1


class Adding(Undoable):
    def handle(self):
        current().add(flaky("added"))
        return super().handle()


def test_retry_of_a_step_that_an_undone_job_added_returns_the_pipeline(drain):
    run = chain([Adding("a")]).undo_on_failure().dispatch()
    drain()
    assert run.children[1].retry() == run
    drain()
    assert written() == ["a", "added", "undo a", "a", "added"]
