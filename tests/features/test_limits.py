import signal
from itertools import accumulate

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from django_jobflow import Job, batch, chain, dispatch_many, job, watch
from django_jobflow.engine import limits
from django_jobflow.models import Slot
from django_jobflow.testing import run_jobs
from tests.app.jobs import flaky, noop, note, write, written
from tests.app.models import Entry
from tests.features.jobs import SETTINGS, Export, alone, call_api
from tests.processes import wait_for

pytestmark = pytest.mark.usefixtures("db")


class Mail(Job, concurrency=1):
    customer: str

    def concurrency_key(self):
        return self.customer

    def handle(self):
        write(self.customer)


@job(concurrency=1)
def crawl(pages: int):
    write(f"page {pages}")
    return crawl(pages - 1) if pages > 1 else None


def hold_slot(work):
    """Let a job take its slot, on a queue that the test does not run."""
    run = work.on_queue("elsewhere").dispatch()
    run_jobs(queues="default")
    return run


def test_a_job_waits_for_a_slot_of_its_own_key_and_uses_no_try():
    holder = hold_slot(Mail("ann"))
    waiting = Mail("ann").dispatch()
    Mail("bob").dispatch()
    run_jobs(queues="default")
    assert written() == ["bob"]
    assert (waiting.refresh().tries, waiting.waiting_for) == (0, "the concurrency limit of 1")
    holder.cancel()
    run_jobs()
    assert (waiting.refresh().status, waiting.tries) == ("succeeded", 1)
    assert not Slot.objects.exists()


def test_cancelling_a_job_that_waits_frees_no_slot():
    hold_slot(Mail("ann"))
    first, second = Mail("ann").dispatch(), Mail("ann").dispatch()
    assert first.cancel().status == "cancelled"
    run_jobs(queues="default")
    assert second.refresh().status == "waiting"


def test_priority_decides_who_gets_the_next_slot():
    for priority in (0, 9, 5):
        note(str(priority)).using(concurrency=1, priority=priority).dispatch()
    run_jobs()
    assert written() == ["9", "5", "0"]


def test_a_job_holds_no_slot_during_a_delay_or_backoff():
    flaky("delayed", 0).using(concurrency=1).delay_for(60).dispatch()
    flaky("retried").using(concurrency=1, max_retries=1).dispatch()
    flaky("prompt", 0).using(concurrency=1).dispatch()
    run_jobs()
    assert written() == ["retried", "prompt"]
    run_jobs(through_delays=True)
    assert written()[2:] == ["delayed", "retried"]


def test_a_job_holds_no_slot_while_the_work_that_it_returned_runs():
    run = crawl(3).dispatch()
    run_jobs()
    assert (run.refresh().status, written()) == ("succeeded", ["page 3", "page 2", "page 1"])


def test_steps_of_pipelines_obey_the_limit():
    holder = hold_slot(Mail("ann"))
    run = chain([noop(), batch([Mail("ann"), Mail("ann")])]).dispatch()
    run_jobs(queues="default")
    assert run.children[1].waiting_for == "the concurrency limit of 1"
    holder.cancel()
    run_jobs()
    assert run.refresh().status == "succeeded"


def test_a_rate_limit_counts_the_starts_of_any_period(clock):
    def started_after(seconds, new=0):
        clock.advance(seconds)
        dispatch_many([call_api()] * new)
        run_jobs()
        return len(written())

    assert started_after(0, new=1) == 1
    assert started_after(3000, new=9) == 3
    assert started_after(599) == 3
    assert started_after(1) == 4
    assert started_after(3000) == 6
    assert started_after(86_400) == 9


def test_a_retry_counts_as_a_start(clock):
    run = flaky("f", 5).using(rate_limit="2/m", max_retries=5, backoff=0).dispatch()
    run_jobs()
    assert (run.refresh().tries, run.waiting_for) == (2, "the rate limit of 2 in 60 s")


def test_a_job_can_have_both_limits(clock):
    run = batch([note("a").using(concurrency=1, rate_limit="2/s")] * 5).dispatch()
    for expected in (2, 4, 5):
        run_jobs()
        assert len(written()) == expected
        clock.advance(1)
    assert run.refresh().status == "succeeded"


def test_a_limit_above_what_one_round_admits_is_reached(monkeypatch):
    monkeypatch.setattr(limits, "_AT_ONCE", 3)
    dispatch_many([note("a").using(rate_limit="8/h")] * 10)
    run_jobs()
    assert len(written()) == 8


def test_a_backlog_behind_one_key_adds_no_work_for_the_others():
    def queries_for_others():
        dispatch_many([Mail("bob"), noop()])
        with CaptureQueriesContext(connection) as queries:
            assert len(run_jobs(queues="default")) == 2
        return len(queries)

    hold_slot(Mail("ann"))
    before = queries_for_others()
    dispatch_many([Mail("ann")] * 5_000)
    run_jobs(queues="default")
    assert queries_for_others() == before


def test_racing_workers_reach_the_limits_and_never_exceed_them(processes):
    for _ in range(2):
        processes.worker("--processes", 2, "--threads", 2, settings=SETTINGS)
    calls = [call_api().dispatch() for _ in range(10)]
    exports = [Export(customer).dispatch() for _ in range(15) for customer in ("ann", "bob")]
    wait_for(lambda: written().count("ann") >= 2 and written().count("bob") >= 2)
    wait_for(lambda: "called" in written())
    write("go")
    assert {(run.wait(60).status, run.tries) for run in exports} == {("succeeded", 1)}
    for customer in ("ann", "bob"):
        moves = Entry.objects.filter(text=customer).order_by("pk").values_list("number", flat=True)
        assert max(accumulate(moves)) == 2
    wait_for(lambda: sum(run.refresh().is_finished for run in calls) >= 3)
    held = [run for run in calls if run.refresh().waiting_for == "the rate limit of 3 in 3600 s"]
    assert (written().count("called"), len(held)) == (3, 7)


def test_a_crash_frees_the_slot(processes):
    crashed, after = map(watch, dispatch_many([alone(crash=True), alone()]))
    processes.worker(settings=SETTINGS)
    assert (crashed.wait(60).error.type, after.wait(60).status) == ("WorkerLost", "succeeded")


def test_the_slots_of_a_dead_worker_are_freed(processes):
    settings = {**SETTINGS, "JOBFLOW": {"LEASE": 2}}
    run = batch([Export("ann")] * 3).dispatch()
    worker = processes.worker("--processes", 2, settings=settings)
    wait_for(lambda: len(written()) == 2)
    worker.signal(signal.SIGKILL, whole_tree=True)
    write("go")
    processes.worker(settings=settings)
    assert run.wait(60).status == "succeeded"
