"""Who holds a job, while workers are slow, frozen, stopping or killed."""

import signal
import time

import pytest
from django.db import connection, transaction

from django_jobflow import batch, chain
from django_jobflow.models import Checkpoint, Claim, Node, Worker
from tests.app.jobs import noop, note, written
from tests.app.models import Entry
from tests.faults import jobs
from tests.faults.jobs import LEASE
from tests.faults.observing import is_dead, on_servers, outlast, start_number
from tests.processes import wait_for
from tests.recount import check_counters
from tests.worker.jobs import held, holds_the_gil, marks, tick


def freeze(worker):
    """Stop a worker. On SQLite, do it while it does not hold the one write lock."""
    with transaction.atomic():
        worker.signal(signal.SIGSTOP, whole_tree=True)
        time.sleep(0.05 if connection.vendor == "sqlite" else 0)  # Signals are not synchronous.


def test_a_silent_job_stays_with_its_worker_for_many_leases(worker, tmp_path):
    worker("--processes", 2)
    path = tmp_path / "job"
    run = batch([jobs.sleeps(path, 5 * LEASE), holds_the_gil(path, 5 * LEASE)]).dispatch()
    start_number(2, path)
    other = worker()
    assert (run.wait(60).status, run.tries, len(marks(path))) == ("succeeded", 2, 2)
    assert "Taking over" not in other.output()


def test_what_a_replaced_worker_writes_is_rejected(worker, tmp_path):
    kinds = {"plain": jobs.signs, "checkpoint": jobs.SignsCheckpoint}
    if connection.vendor != "sqlite":  # There, an atomic job holds the only write lock.
        kinds["atomic"] = jobs.signs_atomically
    first = worker("--processes", len(kinds))
    for name in kinds:
        (tmp_path / name).mkdir()
    members = batch(kind(tmp_path / name) for name, kind in kinds.items())
    run = chain([members, note("next")]).dispatch()
    stale = {name: start_number(1, tmp_path / name / "job") for name in kinds}
    wait_for(lambda: run.refresh().counts["running"] == len(kinds))
    freeze(first)
    worker("--processes", len(kinds))
    fresh = {name: start_number(2, tmp_path / name / "job") for name in kinds}

    for name, pid in stale.items():
        (tmp_path / name / f"go-{pid}").touch()
    first.signal(signal.SIGCONT, whole_tree=True)
    wait_for(lambda: Worker.objects.count() == 2)
    assert first.stop() == 0
    assert (run.refresh().counts["running"], run.message) == (len(kinds), None)
    assert (written(), Checkpoint.objects.count()) == ([], 0)

    for name, pid in fresh.items():
        (tmp_path / name / f"go-{pid}").touch()
    assert run.wait(30).children[0].result[0] == fresh["plain"]
    assert written().count("next") == 1
    signed = Entry.objects.filter(text="signed").values_list("number", flat=True)
    assert list(signed) == [pid for name, pid in fresh.items() if name == "atomic"]
    check_counters(finished=True)


def test_a_replaced_worker_asks_its_job_to_stop_and_kills_one_that_does_not(worker, tmp_path):
    first = worker("--processes", 2)
    run = batch([jobs.until_told(tmp_path), held(tmp_path, "deaf")]).dispatch()
    polite, deaf = start_number(1, tmp_path / "job"), start_number(1, tmp_path / "deaf")
    wait_for(lambda: run.refresh().counts["running"] == 2)
    freeze(first)
    worker("--processes", 2)
    start_number(2, tmp_path / "job"), start_number(2, tmp_path / "deaf")
    first.signal(signal.SIGCONT, whole_tree=True)
    assert start_number(1, tmp_path / "told") == polite
    wait_for(lambda: is_dead(deaf))
    (tmp_path / "go").touch()
    assert (run.wait(30).status, run.tries) == ("succeeded", 4)


def test_a_stopping_worker_keeps_its_lease_and_claims_nothing(worker, tmp_path):
    first = worker("--threads", 2, "--grace", 120)
    run = held(tmp_path).on_queue("both").dispatch()
    start_number(1, tmp_path / "job")
    worker("--queue", "both")
    first.signal(signal.SIGTERM)
    first.wait_for_output("is stopping")
    late = noop().dispatch()
    outlast(2)
    (tmp_path / "go").touch()
    assert first.wait() == 0
    assert (run.refresh().status, run.tries, late.refresh().tries) == ("succeeded", 1, 0)


def test_past_the_grace_period_a_job_is_stopped_before_it_is_handed_back(worker, tmp_path):
    first = worker("--grace", 0.5)
    run = jobs.never_beside_itself(tmp_path / "job").dispatch()
    start_number(1, tmp_path / "job")
    worker()
    assert first.stop() == 0
    assert (run.wait(30).status, run.tries, run.node.losses) == ("succeeded", 2, 0)


def test_a_worker_killed_just_after_the_last_success_leaves_one_callback(worker, tmp_path):
    first = worker(modules=["tests.faults.dies_after_commit"])
    run = batch([tick(tmp_path / "member")] * 3).then(tick(tmp_path / "then")).dispatch()
    assert first.wait() == -signal.SIGKILL
    assert (run.refresh().status, marks(tmp_path / "then")) == ("succeeded", [])
    worker()
    run.wait(30)
    assert (len(marks(tmp_path / "member")), len(marks(tmp_path / "then"))) == (3, 1)
    check_counters(finished=True)


@pytest.mark.parametrize("gil", [False, True])
def test_a_killed_supervisor_leaves_no_orphan(worker, tmp_path, gil):
    started = worker("--processes", 2)
    jobs.has_a_child(tmp_path / "job", gil).dispatch()
    start_number(1, tmp_path / "job")
    family = started.descendants()
    assert len(family) >= 3
    started.signal(signal.SIGKILL)
    wait_for(lambda: all(is_dead(process.pid) for process in family), timeout=20)


@on_servers
def test_a_rescue_that_waits_for_a_lock_does_not_stop_the_rescuers_heart(worker, tmp_path):
    doomed = worker()
    run = chain([held(tmp_path)]).dispatch()
    wait_for(lambda: run.refresh().status == "running")
    rescuer = worker()
    beats = Worker.objects.filter(pid=rescuer.pid).values_list("beat_at", flat=True)
    with transaction.atomic():
        Node.objects.select_for_update().get(pk=run.id)  # As a cancel in a long request does.
        doomed.kill()
        outlast(2)
        last = beats.get()
        wait_for(lambda: beats.get() > last, timeout=10)
        assert Claim.objects.exists()
    start_number(2, tmp_path / "job")
