import pytest

from django_jobflow import DispatchError, Job, batch, chain, current, job, watch
from tests.app.jobs import boom, echo, flaky, noop, note, previous, write, written


def statuses(runs):
    return [run.status for run in runs]


@job
def tell(text: str) -> None:
    failure = current().failure
    write(f"{text} {failure.job.job.text} {failure.index} {failure.error.type}")


@job
def fan_out(count: int):
    return batch(echo(n) for n in range(count))


@job
def adder(texts: list[str], failures: int = 0) -> None:
    current().add(note(text) for text in texts)
    if current().try_index <= failures:
        raise ValueError("not yet")


class Mourner(Job, max_retries=1):
    def handle(self):
        raise KeyError("gone")

    def failed(self, error):
        write(f"failed {error.type}")


def test_a_step_after_a_nested_group_starts_once_all_of_it_has_succeeded(drain):
    uploads = batch([note("eu"), note("us")])
    middle = batch([note("thumbnail"), chain([note("transcode"), uploads])])
    run = chain([note("prepare"), middle, note("publish")]).dispatch()
    drain()
    assert written() == ["prepare", "thumbnail", "transcode", "eu", "us", "publish"]
    assert run.refresh().status == "succeeded"
    assert (run.result, run.counts["succeeded"], run.tries, run.progress) == ("publish", 6, 6, 100)
    assert run.children[1].result == ["thumbnail", ["eu", "us"]]


@pytest.mark.parametrize("place", [0, 1, 2])
def test_empty_parts_succeed_at_once_and_call_back_once(drain, place):
    steps = [note("load"), note("report")]
    steps.insert(place, chain([batch([]).then(note("empty")), batch([chain([])])]))
    run = chain(steps).dispatch()
    drain()
    assert sorted(written()) == ["empty", "load", "report"]
    assert (run.refresh().status, run.progress) == ("succeeded", 100)


def test_an_empty_batch_has_succeeded_when_dispatch_returns():
    run = batch([]).dispatch()
    assert (run.status, run.result, run.progress) == ("succeeded", [], 100)


@pytest.mark.parametrize("allowed", [False, True])
def test_a_chain_that_fails_in_a_batch_still_lets_it_end(drain, allowed):
    work = batch([chain([note("a"), boom(), note("c")]), note("d")]).finally_(note("finally"))
    run = (work.allow_failures() if allowed else work).dispatch()
    drain()
    assert run.refresh().status == ("succeeded" if allowed else "failed")
    assert statuses(run.children[0].children) == ["succeeded", "failed", "skipped"]
    assert written().count("finally") == 1
    assert sum(run.counts.values()) == 4
    assert run.failures == [run.children[0]]
    assert run.result == ([None, "d"] if allowed else None)


def test_a_failed_member_skips_those_not_started_and_lets_started_chains_finish(drain):
    started = chain([note("a"), note("b")])
    run = batch([started, boom(), note("late"), chain([note("later")])]).dispatch()
    drain()
    assert statuses(run.refresh().children) == ["succeeded", "failed", "skipped", "skipped"]
    assert written() == ["a", "boom", "b"]


def test_callbacks_follow_the_ending_and_finally_comes_last(drain):
    def with_callbacks(work):
        return work.finally_(note("finally")).then(note("then")).catch(tell("catch"))

    with_callbacks(note("ok")).dispatch()
    drain()
    run = with_callbacks(chain([noop(), batch([noop(), boom("bad")])])).dispatch()
    drain()
    assert written() == ["ok", "then", "finally", "bad", "catch bad 1 ValueError", "finally"]
    assert statuses(run.refresh().callbacks) == ["skipped", "succeeded", "succeeded"]
    assert run.error.message == "bad"
    assert "raise ValueError" in run.error.traceback


def test_a_failed_callback_is_its_own_job_and_is_retried_alone(drain):
    run = batch([note("1"), note("2")]).then(flaky("summary")).finally_(note("end")).dispatch()
    drain()
    assert run.refresh().status == "succeeded"
    assert run.callbacks[0].status == "failed"
    run.callbacks[0].retry()
    assert run.refresh().status == "succeeded"
    drain()
    assert written() == ["1", "2", "summary", "end", "summary"]


def test_failed_is_called_once_after_the_last_try(drain):
    run = Mourner().dispatch()
    drain()
    assert written() == ["failed KeyError"]
    assert (run.refresh().status, run.tries) == ("failed", 2)


def test_results_are_passed_on(drain):
    members = batch([previous(), chain([previous()])])
    run = chain([echo(7), members, previous()]).then(previous()).dispatch()
    drain()
    assert run.refresh().result == [7, 7]
    assert run.callbacks[0].result == [7, 7]


def test_a_job_that_returns_work_is_continued_by_it(drain):
    run = chain([fan_out(3), previous()]).dispatch()
    drain()
    assert run.refresh().result == [0, 1, 2]
    assert run.counts["succeeded"] == 5


def test_a_retried_job_adds_to_its_batch_once(drain):
    grower = adder(list("abcde"), failures=1).using(max_retries=1)
    run = batch([grower, note("other")]).then(note("then")).dispatch()
    drain()
    assert written() == ["other", *"abcde", "then"]
    assert run.refresh().result == [None, "other", *"abcde"]


def test_added_steps_run_right_after_their_job(drain):
    run = chain([adder(["a", "b"]), note("c"), adder(["d"])]).dispatch()
    drain()
    assert written() == list("abcd")
    assert [step.result for step in run.refresh().children] == [None, "a", "b", "c", None, "d"]
    assert run.result == "d"


def test_a_callback_cannot_add_to_its_finished_batch(drain):
    run = batch([noop()]).then(adder(["x"])).dispatch()
    drain()
    assert run.callbacks[0].error.type == DispatchError.__name__
    assert "not in a callback" in run.callbacks[0].error.message
    assert (len(run.children), written()) == (1, [])


def test_queue_and_priority_are_defaults_for_those_that_name_none():
    work = chain([noop(), noop().on_queue("own"), batch([noop()])]).then(noop())
    run = work.on_queue("outer").with_priority(3).dispatch()
    nodes = [*run.children[:2], run.children[2].children[0], *run.callbacks]
    assert [(n.node.queue, n.node.priority) for n in nodes] == [
        ("outer", 3),
        ("own", 3),
        ("outer", 3),
        ("outer", 3),
    ]


def test_higher_priority_starts_first_and_then_the_oldest(drain):
    for text, priority in ("a", 0), ("b", 5), ("c", -1), ("d", 5), ("e", 0):
        note(text).with_priority(priority).dispatch()
    drain()
    assert written() == list("bdaec")


def test_dispatch_sync_ends_like_a_queued_run(drain):
    def work():
        inner = batch([note("ok"), boom()]).catch(note("inner"))
        return chain([inner, note("later")]).catch(note("outer"))

    queued = work().dispatch()
    drain()
    by_queue = written()
    run_id = "0198c0de-0000-4000-8000-000000000001"
    with pytest.raises(ValueError, match="boom"):
        work().dispatch_sync(id=run_id)
    assert written() == by_queue * 2
    assert sorted(by_queue) == ["boom", "inner", "ok", "outer"]

    assert watch(run_id).counts == queued.refresh().counts
