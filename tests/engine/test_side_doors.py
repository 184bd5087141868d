"""Jobs that end, or fail to, in some way other than returning or raising once."""

import pytest

from django_jobflow import EncodingError, InvalidAction, Job, LimitExceeded, batch, current, job
from django_jobflow.models import Node
from django_jobflow.rules.outcome import Event
from tests.app.jobs import echo, noop, note, written
from tests.app.models import Entry
from tests.engine.holding import hold

TEXTS = {"nul": "a\0b", "surrogate": "a\ud800b", "emoji": "a🎉b", "huge": "x" * 10_000_000}


@job
def read(entry: Entry) -> str:
    return entry.text


@job
def awkward(text: str, way: str) -> str | None:
    current().watcher.notify(TEXTS[text])
    if way == "raise":
        raise ValueError(TEXTS[text])
    return TEXTS[text] if way == "return" else None


def test_a_batch_ends_however_its_members_leave(drain, travel):
    entry = Entry.objects.create(text="gone")
    members = [read(entry).using(max_retries=3), noop().using(expires_after=5), noop(), noop()]
    run = batch(members).allow_failures().finally_(note("finally")).dispatch()
    entry.delete()
    with pytest.raises(InvalidAction, match="part of a pipeline"):
        run.children[2].forget()
    run.children[2].cancel()
    travel(6)
    drain()
    assert [m.status for m in run.children] == ["failed", "expired", "cancelled", "succeeded"]
    assert (run.children[0].error.type, run.children[0].tries) == ("MissingObject", 1)
    assert (run.refresh().status, written()) == ("succeeded", ["finally"])


def test_a_second_report_of_success_changes_nothing(drain):
    run = batch([noop(), noop(), noop()]).then(note("then")).dispatch()
    a, b, c = hold(), hold(), hold()
    assert (a.finish(), b.finish(), a.finish()) == (True, True, False)
    assert (run.refresh().status, run.counts["succeeded"]) == ("running", 2)
    c.finish()
    drain()
    assert (run.refresh().status, run.tries, written()) == ("succeeded", 3, ["then"])


def test_a_claimed_job_that_is_given_back_to_a_failed_batch_is_skipped():
    run = batch([noop(), noop()]).dispatch()
    first, second = hold(), hold()
    first.finish(Event.EXPIRED)
    assert not run.refresh().is_finished
    second.finish(Event.UNSTARTED)
    assert (run.refresh().status, run.children[1].status, run.tries) == ("failed", "skipped", 0)


@pytest.mark.parametrize("text", TEXTS)
def test_diagnostic_text_is_cleaned_and_cut(drain, text):
    run = awkward(text, "raise").dispatch()
    drain()
    shown = {"nul": r"a\x00b", "surrogate": r"a\ud800b", "emoji": "a🎉b", "huge": "xxx"}[text]
    assert run.refresh().status == "failed"
    for stored in run.message, run.error.message, run.error.traceback:
        assert shown in stored
        assert len(stored) <= 20_000


@pytest.mark.parametrize("text", ["nul", "emoji"])
def test_data_is_kept_exactly(drain, text):
    runs = echo(TEXTS[text]).dispatch(), awkward(text, "return").dispatch()
    drain()
    assert [run.refresh().result for run in runs] == [TEXTS[text]] * 2


@pytest.mark.parametrize(("text", "error"), [("surrogate", EncodingError), ("huge", LimitExceeded)])
def test_data_that_cannot_be_kept_is_refused(drain, text, error):
    with pytest.raises(error, match="echo"):
        echo(TEXTS[text]).dispatch()
    assert not Node.objects.exists()
    run = awkward(text, "return").dispatch()
    drain()
    assert (run.refresh().status, run.error.type) == ("failed", error.__name__)


def test_large_arguments_reach_the_job(drain):
    run = echo("é" * 100_000).dispatch()
    drain()
    assert run.refresh().result == "é" * 100_000
    assert run.as_dict()["result"] is None


def dispatch_as(name):
    run = note("found").dispatch()
    Node.objects.filter(pk=run.id).update(name=name)
    return run


def declare(alias):
    class Renamed(Job, name=f"{alias}.new", aliases=[alias]):
        text: str

        def handle(self) -> str:
            return self.text


def test_a_removed_job_fails_by_name_and_is_retried_once_it_has_an_alias(run_due, travel):
    run, other = dispatch_as("shop.Removed"), dispatch_as("shop.Removed")
    behind = noop().dispatch()
    run_due()
    assert (behind.refresh().status, run.refresh().status) == ("succeeded", "waiting")
    assert other.cancel().status == "cancelled"
    travel(601)
    run_due()
    assert (run.refresh().status, run.error.type) == ("failed", "UnknownJob")
    assert "shop.Removed" in run.error.message
    assert run.as_dict()["type"] == "shop.Removed"
    declare("shop.Removed")
    run.retry()
    run_due()
    assert run.refresh().result == "found"


def test_an_unknown_job_waits_for_a_worker_that_knows_it_and_uses_no_try(run_due, travel):
    run = dispatch_as("shop.New")
    for _ in range(3):
        assert run_due() == 1
        travel(20)
    assert (run.refresh().status, run.tries) == ("waiting", 0)
    assert "a worker that knows this job" in run.waiting_for
    declare("shop.New")
    run_due()
    assert (run.refresh().result, run.tries) == ("found", 1)
