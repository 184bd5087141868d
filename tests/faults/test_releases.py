"""Old and new workers side by side, and hosts that disagree about the time."""

import time
from datetime import UTC, datetime

from django_jobflow import db
from django_jobflow.models.fields import to_micros
from tests.app.jobs import noop
from tests.faults.jobs import what_time
from tests.faults.next_release import novelty
from tests.faults.observing import outlast, start_number
from tests.processes import wait_for
from tests.worker.jobs import held


def test_a_new_kind_of_job_waits_for_a_new_worker_and_uses_no_try(worker):
    worker()
    run = novelty().dispatch()
    wait_for(lambda: "a worker that knows this job" in (run.refresh().waiting_for or ""))
    assert noop().dispatch().wait(30).status == "succeeded"
    assert (run.refresh().status, run.tries) == ("waiting", 0)
    worker(modules=["tests.faults.next_release"])
    assert (run.wait(60).result, run.tries, run.node.failed_tries) == ("new", 1, 0)


def test_a_job_that_no_worker_knows_fails_in_the_end_and_can_be_retried(worker):
    old = worker(UNKNOWN_JOB_WAIT=1)
    run = novelty().dispatch().wait(30)
    assert (run.status, run.error.type) == ("failed", "UnknownJob")
    assert "tests.faults.next_release.novelty" in run.error.message
    old.stop()
    worker(modules=["tests.faults.next_release"])
    assert run.retry().wait(30).result == "new"


def test_a_worker_with_a_fast_clock_starts_nothing_early_and_steals_nothing(worker, tmp_path):
    worker("--queue", "right")
    running = held(tmp_path).on_queue("right").dispatch()
    start_number(1, tmp_path / "job")
    later = noop().delay_for(300).dispatch()
    perishable = noop().using(expires_after=300).dispatch()
    worker(modules=["tests.faults.fast_clock"])
    asked = what_time().dispatch()
    outlast(1.5)
    (tmp_path / "go").touch()
    assert asked.wait(30).result > time.time() + 400
    assert asked.node.finished_at.timestamp() < time.time() + 1
    assert (running.wait(30).tries, later.refresh().tries) == (1, 0)
    assert perishable.wait(30).status == "succeeded"


def test_without_time_zones_a_delay_is_exact_across_a_clock_change(settings, drain, monkeypatch):
    def set_clock(hour, minute):
        moment = to_micros(datetime(2030, 10, 27, hour, minute, tzinfo=UTC))
        monkeypatch.setattr(db, "now", lambda: moment)

    settings.USE_TZ = False
    set_clock(0, 30)  # 02:30 in Berlin, which comes again an hour later
    run = noop().delay_for(3600).dispatch()
    at_four = noop().run_at(datetime(2030, 10, 27, 4)).dispatch()
    started = []
    for hour, minute in (1, 29), (1, 30), (2, 59), (3, 0):
        set_clock(hour, minute)
        started.append(len(drain(through_delays=False)))
    assert started == [0, 1, 0, 1]
    assert (run.refresh().status, at_four.refresh().status) == ("succeeded", "succeeded")
    assert run.node.due_at == run.node.created_at == datetime(2030, 10, 27, 2, 30)
