from contextlib import suppress
from uuid import uuid4

import pytest
from django.db import DatabaseError, IntegrityError, connection, transaction
from django.db.transaction import TransactionManagementError

from django_jobflow import Fail, JobExpired, Snooze, batch, chain, current, job, watch
from django_jobflow.models import Node, Ticket, Worker
from tests.app.jobs import Undoable, boom, echo, flaky, noop, note, previous, write, written
from tests.app.models import Entry

in_and_out_of_a_transaction = pytest.mark.parametrize(
    "where", ["in", pytest.param("out", marks=pytest.mark.django_db(transaction=True))]
)


@job
def clash(swallow: bool = False) -> None:
    entry = Entry.objects.create(text="mine")
    with suppress(*[IntegrityError] * swallow):
        Entry.objects.create(pk=entry.pk)


@job
def bad_sql() -> None:
    connection.cursor().execute("SELECT * FROM no_such_table")


@job
def sleepy() -> None:
    raise Snooze(3600)


@job
def nesting() -> list[str]:
    outer = current().id
    inner = note("inner").dispatch_sync()
    return [inner.result, str(current().id == outer)]


@job
def spawning():
    current().add(note("added"))
    return note("returned")


@job
def interrupted() -> None:
    raise KeyboardInterrupt


@in_and_out_of_a_transaction
def test_it_returns_the_finished_run_and_leaves_other_jobs_alone(where):
    queued = noop().dispatch()
    run = chain([echo(3).delay_for(3600), batch([previous()])]).then(note("then")).dispatch_sync()
    assert (run.status, run.result, written()) == ("succeeded", [3], ["then"])
    assert queued.refresh().status == "waiting"
    assert not Worker.objects.exists()


@in_and_out_of_a_transaction
def test_it_undoes_and_calls_back_before_it_raises_the_jobs_own_exception(where):
    work = chain([Undoable("a"), boom()]).undo_on_failure()
    with pytest.raises(ValueError, match="boom"):
        work.catch(note("catch")).finally_(note("finally")).dispatch_sync()
    assert written() == ["a", "boom", "undo a", "catch", "finally"]


@in_and_out_of_a_transaction
@pytest.mark.parametrize(("work", "error"), [(clash(), IntegrityError), (bad_sql(), DatabaseError)])
def test_a_database_error_in_a_job_leaves_the_callers_transaction_usable(where, work, error):
    write("before")
    with pytest.raises(error):
        work.catch(note("catch")).dispatch_sync()
    assert (written()[0], written()[-1]) == ("before", "catch")


def test_a_job_whose_writes_were_rolled_back_does_not_pass_for_a_success():
    with pytest.raises(TransactionManagementError, match="rolled back"):
        chain([clash(swallow=True), note("next")]).dispatch_sync()
    assert written() == []


@pytest.mark.django_db(transaction=True)
def test_outside_a_transaction_a_job_may_swallow_a_database_error():
    assert (clash(swallow=True).dispatch_sync().status, written()) == ("succeeded", ["mine"])


def test_it_rolls_back_with_the_caller():
    with transaction.atomic():
        note("a").dispatch_sync()
        transaction.set_rollback(True)
    assert (written(), Node.objects.count()) == ([], 0)


def test_retries_come_at_once():
    run = flaky("a", failures=2).using(max_retries=2, backoff=3600).dispatch_sync()
    assert (run.result, run.tries) == ("a", 3)


def test_snoozes_are_bounded():
    with pytest.raises(Fail, match="snoozed more than"):
        sleepy().dispatch_sync()


@job
def waits(seconds: int) -> None:
    waits.travel(seconds)


def test_expiry_is_raised(travel, monkeypatch):
    monkeypatch.setattr(waits, "travel", travel, raising=False)
    with pytest.raises(JobExpired):
        chain([waits(10), noop().using(expires_after=5)]).dispatch_sync()


def test_allowed_failures_and_failed_callbacks_are_not_raised():
    run = batch([boom(), echo(1)]).allow_failures().then(boom()).dispatch_sync()
    assert (run.result, run.callbacks[0].status) == ([None, 1], "failed")


def test_work_that_a_job_adds_or_returns_runs_here_too():
    chain([spawning()]).dispatch_sync()
    assert (written(), Ticket.objects.count()) == (["returned", "added"], 0)


@in_and_out_of_a_transaction
def test_a_job_may_run_another_inside_itself(where):
    assert nesting().dispatch_sync().result == ["inner", "True"]


def test_a_retry_hands_the_run_to_workers(drain):
    run_id = uuid4()
    with pytest.raises(ValueError, match="a failed"):
        chain([flaky("a"), note("b")]).then(note("then")).dispatch_sync(id=run_id)
    watch(run_id).retry()
    drain()
    assert written() == ["a", "a", "b", "then"]


@in_and_out_of_a_transaction
def test_an_interrupt_ends_every_node(where):
    run_id = uuid4()
    with pytest.raises(KeyboardInterrupt):
        chain([interrupted(), noop()]).finally_(noop()).dispatch_sync(id=run_id)
    assert watch(run_id).wait(0).status != "succeeded"
    assert not Ticket.objects.exists()
