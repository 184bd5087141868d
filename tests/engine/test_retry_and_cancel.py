import pytest

from django_jobflow import InvalidAction, Job, RunNotFound, batch, chain, current, job, watch
from django_jobflow.models import Node, Ticket
from tests.app.jobs import Undoable, boom, flaky, noop, note, write, written


@job
def cancels(levels: int, ending: str = "return") -> str:
    """Stands for a cancel that arrives while the job runs."""
    run = watch(current().id)
    for _ in range(levels):
        run = watch(run.node.parent_id)
    run.cancel()
    if ending == "raise":
        raise ValueError("unrelated")
    if ending == "look":
        assert current().watcher.termination_requested
    return "done"


class Keyed(Job):
    def handle(self):
        write(current().idempotency_key)
        current().add(note("added"))

    def compensate(self, result):
        write("undo keyed")


class Stubborn(Undoable, backoff=0):
    def compensate(self, result):
        write("stuck")
        if written().count("stuck") <= 6:
            raise ConnectionError


def test_retry_resumes_at_the_failed_step_and_calls_back_again(drain):
    steps = chain([note("one"), flaky("two"), note("three")])
    work = batch([steps]).then(note("then")).catch(note("catch")).finally_(note("finally"))
    run = work.dispatch()
    drain()
    assert run.children[0].children[1].retry().status == "waiting"
    assert not run.refresh().is_finished
    drain()
    assert written() == ["one", "two", "catch", "finally", "two", "three", "then", "finally"]
    assert (run.refresh().status, run.error, run.tries) == ("succeeded", None, 4)
    assert run.counts["succeeded"] == sum(run.counts.values()) == 3


def test_retry_of_a_lenient_batch_reruns_its_failures_but_no_later_step(drain):
    members = batch([flaky("a"), note("b"), flaky("c")]).allow_failures().then(note("then"))
    run = chain([members, note("after")]).dispatch()
    drain()
    before = len(written())
    run.children[0].retry()
    drain()
    assert written()[before:] == ["a", "c", "then"]
    assert run.refresh().status == "succeeded"
    assert (run.children[0].result, run.failures) == (["a", "b", "c"], [])


def test_retry_and_forget_refuse_what_is_not_over(drain):
    waiting = noop().delay_for(60).dispatch()
    done = noop().dispatch()
    calling = boom().catch(noop().delay_for(60)).dispatch()
    drain(through_delays=False)
    for action, reason in [
        (waiting.retry, "still waiting"),
        (waiting.forget, "still waiting"),
        (done.retry, "succeeded"),
        (calling.retry, "callback"),
        (calling.forget, "callback"),
    ]:
        with pytest.raises(InvalidAction, match=reason):
            action()


def test_forget_deletes_the_whole_tree(drain):
    run = chain([batch([noop(), boom()])]).catch(noop()).dispatch()
    drain()
    run.forget()
    assert not Node.objects.exists()
    with pytest.raises(RunNotFound):
        run.refresh()


def test_cancel_with_no_worker_ends_everything_but_finally(drain):
    work = chain([note("a"), batch([note("b")])]).then(note("then")).finally_(note("finally"))
    run = work.dispatch().cancel()
    assert (run.status, run.counts["cancelled"]) == ("cancelled", 2)
    drain()
    assert written() == ["finally"]
    assert not Ticket.objects.exists()
    run.retry()
    drain()
    assert written() == ["finally", "a", "b", "then", "finally"]


@pytest.mark.parametrize("levels", [0, 1])
def test_a_job_that_never_looks_succeeds_but_nothing_after_it_starts(drain, levels):
    run = chain([cancels(levels), note("next")]).dispatch()
    drain()
    assert (run.refresh().status, run.children[0].status) == ("cancelled", "succeeded")
    assert written() == []


@pytest.mark.parametrize("ending", ["raise", "look"])
def test_a_job_that_raises_or_looks_after_a_cancel_ends_cancelled(drain, ending):
    run = cancels(0, ending).using(max_retries=3).dispatch()
    drain()
    assert (run.refresh().status, run.tries) == ("cancelled", 1)
    assert (run.error and run.error.message) == ("unrelated" if ending == "raise" else None)


def test_a_cancelled_member_stops_its_batch_unless_failures_are_allowed(drain):
    strict = batch([noop(), noop()]).dispatch()
    lenient = batch([noop(), noop()]).allow_failures().dispatch()
    for run in strict, lenient:
        run.children[0].cancel()
    drain()
    assert (strict.refresh().status, strict.children[1].status) == ("cancelled", "skipped")
    assert (lenient.refresh().status, lenient.children[1].status) == ("succeeded", "succeeded")


def test_undo_runs_in_reverse_before_catch_and_retry_redoes_it(drain):
    steps = [Undoable("a"), note("plain"), batch([Undoable("b")]), Keyed(), flaky("c")]
    run = chain(steps).undo_on_failure().catch(note("catch")).dispatch()
    drain()
    first = written()
    assert first[5:] == ["c", "undo keyed", "undo b", "undo a", "catch"]
    assert (run.refresh().status, len(run.undone)) == ("failed", 3)
    run.retry()
    drain()
    second = written()[len(first) :]
    assert second == ["a", "b", second[2], "added", "c"]
    assert second[2] != first[3]
    assert (run.refresh().status, run.undone, len(run.children)) == ("succeeded", [], 6)
    assert run.counts["succeeded"] == sum(run.counts.values()) == 6


def test_a_stuck_undo_stops_until_it_is_retried(drain):
    run = chain([Undoable("a"), Stubborn("b"), boom()]).undo_on_failure().dispatch()
    drain()
    assert written() == ["a", "b", "boom", *["stuck"] * 6]
    assert [callback.status for callback in run.refresh().callbacks] == ["failed"]
    run.retry()
    drain()
    assert written()[9:] == ["stuck", "undo a"]
    assert (run.refresh().status, len(run.undone)) == ("failed", 2)
