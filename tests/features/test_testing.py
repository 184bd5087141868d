from unittest.mock import ANY

import pytest
from django.contrib.auth.models import User
from django.db import transaction
from django.test import TestCase

from django_jobflow import batch, chain, current, job
from django_jobflow.testing import (
    RecordingWatcher,
    assert_dispatched,
    assert_not_dispatched,
    run_job,
    run_jobs,
)
from tests.app.jobs import Undoable, boom, echo, flaky, noop, note, write, written
from tests.app.models import Entry

pytestmark = pytest.mark.django_db


@job
def note_after_commit(text: str) -> None:
    transaction.on_commit(note(text).dispatch)


@job
def delegate(text: str):
    return boom(text)


@job
def for_ever() -> None:
    for_ever().delay_for(60).dispatch()


@job
def count(items: int, fail_at: int = -1) -> int:
    watcher = current().watcher
    for item in watcher.track(range(items), message="Counting"):
        if item == fail_at:
            raise ValueError("lost count")
        write(str(item))
    watcher.notify("Done")
    watcher.set_meta(last=item)
    return items


@job
def show(entry: Entry, tags: set[str]) -> None:
    current().add(note("added"))


class InsideATestCase(TestCase):
    def test_a_pipeline_runs_and_a_failure_raises_nothing(self):
        run = chain([note("a"), boom("b"), note("c")]).catch(note("caught")).dispatch()
        ran = run_jobs()
        assert written() == ["a", "b", "caught"]
        assert [each.status for each in ran] == ["succeeded", "failed", "succeeded"]
        assert run.refresh().status == "failed"
        assert run_jobs() == []

    def test_the_commit_hooks_of_a_job_run_once(self):
        with self.captureOnCommitCallbacks(execute=True):
            note_after_commit("later").dispatch()
            run_jobs()
            assert written() == ["later"]
        assert run_jobs() == []


def test_delays_and_retries_wait_unless_asked_for():
    run = flaky("flaky").using(max_retries=1).dispatch()
    note("delayed").delay_for(86_400).dispatch()
    assert run_jobs(raise_errors=True) == [run]
    assert written() == ["flaky"]
    run_jobs(through_delays=True, raise_errors=True)
    assert written() == ["flaky", "flaky", "delayed"]


def test_one_queue_can_be_run_alone():
    note("mail").on_queue("mail").dispatch()
    note("other").on_queue("m").dispatch()
    run_jobs(queues="mail")
    assert written() == ["mail"]


@pytest.mark.parametrize("failing", [boom("bad"), delegate("bad")])
def test_a_failure_is_raised_on_request_after_its_callbacks(failing):
    failing.catch(note("caught")).dispatch()
    with pytest.raises(ValueError, match="bad"):
        run_jobs(raise_errors=True)
    assert written() == ["bad", "caught"]


def test_endless_work_fails_the_test_instead_of_hanging_it():
    for_ever().dispatch()
    with pytest.raises(AssertionError, match="after 5 tries"):
        run_jobs(through_delays=True, max_tries=5)


def test_a_job_matches_by_class_arguments_and_stated_options():
    run = note("a").on_queue("mail").delay_for(5).using(max_retries=2).dispatch()
    for expected in (note, note("a"), note(ANY), note("a").on_queue("mail").delay_for(5)):
        assert assert_dispatched(expected, times=1) == run
        with pytest.raises(AssertionError):
            assert_not_dispatched(expected)
    for other in (echo, note("b"), note("a").on_queue("default"), note("a").using(max_retries=1)):
        assert_not_dispatched(other)
        with pytest.raises(AssertionError):
            assert_dispatched(other)


def test_the_count_and_the_owner_can_be_asserted():
    ann, bob = User.objects.create(username="ann"), User.objects.create(username="bob")
    assert_not_dispatched()
    chain([noop(), noop()]).dispatch(owner=ann)
    assert_dispatched(noop, times=2, owner=ann)
    assert_not_dispatched(owner=bob)
    with pytest.raises(AssertionError, match="Expected 1, but found 2"):
        assert_dispatched(noop, times=1)


def test_a_pipeline_matches_by_shape_before_and_after_it_runs():
    entry = Entry.objects.create(text="entry")
    steps = [Undoable("u"), show(entry, {"a", "b"}), batch([boom(), echo(2)])]
    chain(steps, name="Set-up").undo_on_failure().catch(note("caught")).then(noop()).dispatch()
    assert_not_dispatched(note("caught"))
    for _ in range(2):
        assert_dispatched(chain(steps))
        assert_dispatched(chain(steps, name="Set-up").catch(note(ANY)))
        assert_dispatched(batch([boom(), echo(ANY)]))
        for other in (batch(steps), chain(steps[:2]), chain(steps[::-1]), chain(steps, name="x")):
            assert_not_dispatched(other)
        assert_not_dispatched(chain(steps).finally_(noop()))
        run_jobs()
    assert_dispatched(note("caught"))
    assert_dispatched(note("added"))
    assert_dispatched(Undoable, times=1)
    assert_not_dispatched(noop)


def test_a_failed_assertion_shows_both_sides():
    chain([note("a"), batch([echo(1)])], name="Set-up").catch(noop().on_queue("it")).dispatch()
    with pytest.raises(AssertionError) as failure:
        assert_dispatched(chain([note("b")]))
    assert str(failure.value).splitlines() == [
        "Expected at least 1, but found 0, of:",
        "    chain",
        "      note(text='b')",
        "Dispatched:",
        "    chain [name='Set-up']",
        "      note(text='a')",
        "      batch",
        "        echo(value=1)",
        "      catch: noop() [queue='it']",
    ]


def test_a_recording_watcher_keeps_every_report():
    watcher = RecordingWatcher()
    run = run_job(count(2), watcher)
    assert (run.result, run.message) == (2, "Done")
    assert watcher.figures == [(0, 2), (1, 2), (2, 2)]
    assert (watcher.messages, watcher.meta) == (["Counting", "Done"], {"last": 1})


def test_a_recording_outlives_the_failure_of_its_job():
    watcher = RecordingWatcher()
    with pytest.raises(ValueError, match="lost count"):
        run_job(count(5, fail_at=1), watcher)
    assert watcher.figures == [(0, 5), (1, 5)]


def test_a_recording_watcher_can_cancel():
    assert run_job(count(5), RecordingWatcher(cancel_after=2)).status == "cancelled"
    assert written() == ["0", "1"]
