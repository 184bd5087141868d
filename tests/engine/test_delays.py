from datetime import timedelta
from functools import partial

import pytest
from django.utils import timezone

from django_jobflow import InvalidAction, batch, chain, db
from django_jobflow.engine.limits import admit
from django_jobflow.engine.timers import promote, run_now
from django_jobflow.rules.outcome import Event
from django_jobflow.rules.record import SECOND
from tests.app.jobs import flaky, noop, note, written
from tests.engine.holding import hold


def test_in_a_chain_a_delay_counts_from_the_step_before(run_due, travel):
    chain([note("a").delay_for(60), note("b").delay_for(timedelta(minutes=1))]).dispatch()
    for seconds, due in (50, 0), (100, 1), (50, 0), (11, 1):
        travel(seconds)
        assert run_due() == due


def test_run_at_is_the_earliest_start_and_never_jumps_the_step_before(run_due, travel):
    soon, past = timezone.now() + timedelta(minutes=1), timezone.now() - timedelta(days=1)
    chain([note("a"), note("b").run_at(soon), note("c").run_at(past)]).dispatch()
    assert run_due() == 1
    travel(61)
    run_due()
    assert written() == list("abc")


def test_a_pipelines_delay_holds_back_its_start_only(run_due, travel):
    members = [chain([note("a"), note("b")]), note("c").delay_for(30)]
    batch(members).delay_for(60).then(note("then")).dispatch()
    for seconds, due in (50, 0), (11, 2), (30, 2):
        travel(seconds)
        assert run_due() == due


def test_a_callbacks_delay_counts_from_the_end_of_its_run(run_due, travel):
    noop().then(note("then").delay_for(60)).dispatch()
    for seconds, due in (100, 1), (50, 0), (11, 1):
        travel(seconds)
        assert run_due() == due


def test_a_retry_does_not_serve_the_delay_again(drain, run_due):
    run = flaky("a").delay_for(3600).dispatch()
    drain()
    run.retry()
    assert run_due() == 1


def test_run_now_cuts_short_one_wait_at_a_time(run_due):
    first = flaky("a").using(max_retries=1)
    work = chain([first, note("b"), note("c").delay_for(60)]).delay_for(60)
    run = work.then(note("then").delay_for(60)).dispatch()
    for so_far in ["a"], ["a", "a", "b"], ["a", "a", "b", "c"], ["a", "a", "b", "c", "then"]:
        run_now(db.key(run.id))
        run_due()
        assert written() == so_far


def test_run_now_refuses_a_job_that_waits_for_no_delay():
    run = chain([noop(), noop().delay_for(60)]).dispatch()
    for node in run, *run.children:
        with pytest.raises(InvalidAction, match="Nothing in this run"):
            run_now(db.key(node.id))


@pytest.mark.parametrize("way", ["given back", "hurried"])
def test_a_limited_job_that_a_faster_clock_found_due_does_not_wait_for_itself(drain, way):
    run = noop().using(concurrency=1).delay_for(60).dispatch()
    db.transact(partial(promote, due_by=db.now() + 61 * SECOND))
    db.transact(admit)
    if way == "hurried":
        run_now(db.key(run.id))
    else:
        hold().finish(Event.UNSTARTED)
    drain()
    assert run.refresh().status == "succeeded"
