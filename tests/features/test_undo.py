import pytest

from django_jobflow import Fail, Job, batch, chain, current
from tests.app.jobs import Undoable, boom, flaky, note, write, written
from tests.features.jobs import SETTINGS, Charge

pytestmark = pytest.mark.usefixtures("db")


class Stubborn(Undoable):
    """Its compensation fails that many times."""

    failures: int = 1

    def compensate(self, result):
        write("trying")
        if written().count("trying") <= self.failures:
            raise ConnectionError("down")
        super().compensate(result)


class Final(Undoable):
    def compensate(self, result):
        raise Fail("It cannot be undone.")


class Keyed(Job):
    def handle(self):
        write(current().idempotency_key)

    async def compensate(self, result):
        pass


class Spreading(Undoable):
    def handle(self):
        current().add(Undoable("added"))
        return Undoable("returned")

    def compensate(self, result):
        write("undo spreading")


class Failing(Undoable):
    def handle(self):
        raise ValueError(self.text)


def undos():
    return [text.removeprefix("undo ") for text in written() if text.startswith("undo ")]


def saga(*steps):
    return chain(steps).undo_on_failure()


def test_a_chain_is_undone_in_reverse_before_catch(drain):
    steps = Undoable("a"), note("plain"), Undoable("b"), Failing("c"), Undoable("d")
    run = saga(*steps).catch(note("catch")).finally_(note("finally")).dispatch()
    drain()
    assert written() == ["a", "plain", "b", "undo b", "undo a", "catch", "finally"]
    assert (run.refresh().status, run.error.message) == ("failed", "c")
    assert [each.job for each in run.undone] == [steps[0], steps[2]]


def test_nothing_is_undone_after_success_or_unasked(drain):
    runs = [saga(Undoable("a")).dispatch(), chain([Undoable("b"), boom()]).dispatch()]
    drain()
    assert (undos(), [run.refresh().undone for run in runs]) == ([], [[], []])


def test_with_nothing_to_undo_it_simply_fails(drain):
    run = saga(note("a"), boom()).dispatch()
    drain()
    assert (run.refresh().status, run.callbacks) == ("failed", [])


def test_dispatch_sync_undoes_before_it_raises():
    with pytest.raises(ValueError, match="boom"):
        saga(Undoable("a"), Stubborn("b"), boom()).dispatch_sync()
    assert undos() == ["b", "a"]


def test_a_batch_undoes_the_members_that_succeeded(drain):
    members = [Undoable("a"), Undoable("b"), boom(), Undoable("skipped")]
    run = batch(members).undo_on_failure().dispatch()
    drain()
    assert (sorted(undos()), len(run.refresh().undone)) == (["a", "b"], 2)


def test_a_failure_that_is_allowed_undoes_nothing(drain):
    run = saga(Undoable("a"), batch([boom(), Undoable("b")]).allow_failures()).dispatch()
    drain()
    assert (run.refresh().status, undos()) == ("succeeded", [])


def test_the_undo_keeps_the_order_of_nested_pipelines(drain):
    middle = batch([chain([Undoable("b1"), Undoable("b2")]), Undoable("c")])
    saga(Undoable("a"), middle, Undoable("d"), boom()).dispatch()
    drain()
    assert undos() in (
        ["d", *inner, "a"] for inner in (["c", "b2", "b1"], ["b2", "c", "b1"], ["b2", "b1", "c"])
    )


def test_an_inner_undo_comes_first_and_is_not_repeated(drain):
    saga(Undoable("outer"), saga(Undoable("inner"), boom())).dispatch()
    drain()
    assert undos() == ["inner", "outer"]


def test_added_and_returned_work_is_undone_too(drain):
    saga(Spreading("s"), boom()).dispatch()
    drain()
    assert undos() == ["added", "returned", "spreading"]


def test_a_cancel_undoes_and_a_second_does_not_stop_that(drain):
    run = saga(Undoable("a"), Undoable("b").delay_for(60)).catch(note("catch")).dispatch()
    drain(through_delays=False)
    assert not run.cancel().is_finished
    run.cancel(force=True)
    drain()
    assert (run.refresh().status, written()) == ("cancelled", ["a", "undo a"])


def test_a_compensation_retries_unasked_and_catch_waits_for_it(drain):
    run = saga(Stubborn("a", failures=2), boom()).catch(note("catch")).dispatch()
    drain(through_delays=False)
    assert not run.refresh().is_finished
    drain()
    assert written()[2:] == ["trying"] * 3 + ["undo a", "catch"]


def test_a_compensation_that_fails_for_good_stops_the_undo_until_a_retry(drain):
    run = saga(Undoable("a"), Stubborn("b", failures=6), Undoable("c"), flaky("f")).dispatch()
    drain()
    [undo] = run.refresh().callbacks
    assert (run.status, undo.status, undo.error.message) == ("failed", "failed", "down")
    assert undos() == ["c"]
    run.retry()
    drain()
    assert (run.refresh().status, undos(), len(run.undone)) == ("failed", ["c", "b", "a"], 3)
    run.retry()
    drain()
    assert (run.refresh().status, written()[-4:]) == ("succeeded", ["a", "b", "c", "f"])


def test_fail_ends_a_compensation_at_once(drain):
    run = saga(Final("a"), boom()).dispatch()
    drain()
    assert [(undo.status, undo.tries) for undo in run.callbacks] == [("failed", 1)]


def test_a_retry_runs_undone_steps_again_with_a_new_idempotency_key(drain):
    run = saga(Keyed(), note("kept"), flaky("f")).dispatch()
    drain()
    run.retry()
    drain()
    first_key, _, _, second_key, last = written()
    assert (run.refresh().status, run.undone, last) == ("succeeded", [], "f")
    assert first_key != second_key


def test_a_job_that_timed_out_or_was_lost_is_undone_with_none(processes):
    timed_out = saga(Undoable("a"), Charge("hang").using(timeout=0.3)).dispatch()
    lost = saga(Undoable("b"), Charge("crash").using(rerun_if_lost=False)).dispatch()
    processes.worker("--processes", 2, settings=SETTINGS)
    assert (timed_out.wait(60).error.type, lost.wait(60).error.type) == ("JobTimeout", "WorkerLost")
    assert written().index("refund hang None") < written().index("undo a")
    assert written().index("refund crash None") < written().index("undo b")
