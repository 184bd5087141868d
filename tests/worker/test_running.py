import signal

import psutil
import pytest

from django_jobflow import batch, chain, dispatch_many, watch
from django_jobflow.models import Claim, Job, Ticket, Worker
from tests.app.jobs import boom, echo, noop, note, written
from tests.processes import wait_for
from tests.worker import jobs
from tests.worker.jobs import marks


def is_dead(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("threads", [1, 3])
def test_a_nested_pipeline_runs_each_job_once_and_in_order(worker, threads):
    started = worker("--processes", 2, "--threads", threads)
    inner = chain([note("transcode"), batch([note("eu"), note("us")])])
    run = chain([note("prepare"), batch([note("thumb"), inner]), note("publish")]).dispatch()
    assert run.wait(30).result == "publish"
    order = written()
    assert sorted(order) == ["eu", "prepare", "publish", "thumb", "transcode", "us"]
    assert (order[0], order[-1]) == ("prepare", "publish")
    assert started.stop() == 0
    assert [model.objects.count() for model in (Worker, Claim, Ticket)] == [0, 0, 0]


def test_a_wide_batch_calls_back_once_with_every_result(worker, tmp_path):
    worker("--processes", 2)
    run = batch(echo(n) for n in range(3000)).then(jobs.tick(tmp_path / "then")).dispatch()
    assert run.wait(60).result == list(range(3000))
    assert (len(marks(tmp_path / "then")), run.tries) == (1, 3000)


def test_simultaneous_finishers_release_one_callback(worker, tmp_path):
    worker("--processes", 2, "--threads", 4)
    for number in range(8):
        (folder := tmp_path / str(number)).mkdir()
        run = batch([jobs.held(folder)] * 8).then(jobs.tick(folder / "then")).dispatch()
        wait_for(lambda folder=folder: len(marks(folder / "job")) == 8)
        (folder / "go").touch()
        assert run.wait(30).status == "succeeded"
        assert len(marks(folder / "then")) == 1


def test_no_job_waits_behind_a_slow_one(worker, tmp_path):
    quick = [noop()] * 500
    ids = dispatch_many([*quick, jobs.held(tmp_path), *quick])
    worker("--processes", 2)
    wait_for(lambda: Job.objects.filter(status="succeeded").count() == 1000)
    assert wait_for(lambda: watch(ids[500]).status == "running")
    assert set(Job.objects.values_list("tries", flat=True)) == {1}


def test_a_worker_serves_only_its_queues(worker):
    other, own = noop().dispatch(), noop().on_queue("b").dispatch()
    worker("--queue", "a,b")
    assert own.wait(30).status == "succeeded"
    assert other.refresh().status == "waiting"
    assert "none serves" in other.waiting_for


def test_a_delayed_job_stays_unclaimed_through_restarts(worker):
    later, soon = noop().delay_for(3 * 86400).dispatch(), noop().delay_for(1).dispatch()
    for _ in range(2):
        started = worker()
        soon.wait(30)
        started.stop()
    assert (soon.node.started_at - soon.node.created_at).total_seconds() >= 1
    assert (later.refresh().tries, Ticket.objects.count()) == (0, 1)
    assert later.cancel().status == "cancelled"


def test_a_failure_is_logged_in_one_line_with_its_traceback(worker):
    started = worker()
    run = boom("it broke").dispatch().wait(30)
    assert (
        f"tests.app.jobs.boom ({run.id}) failed on try 1: ValueError: it broke" in started.output()
    )
    assert "raise ValueError(text)" in started.output()


def test_a_timeout_stops_the_job_and_its_subprocess(worker, tmp_path):
    worker()
    run = jobs.hangs_with_child(tmp_path / "pids").catch(note("caught")).dispatch().wait(30)
    assert (run.status, run.error.type, written()) == ("failed", "JobTimeout", ["caught"])
    assert "timed out" in run.error.message
    assert wait_for(lambda: [is_dead(pid) for pid in marks(tmp_path / "pids")] == [True, True])


def test_a_timeout_rolls_back_the_jobs_writes_and_ends_its_batch(worker):
    worker()
    run = batch([jobs.hangs_in_transaction(), noop()]).dispatch().wait(30)
    assert (run.status, run.error.type, written()) == ("failed", "JobTimeout", [])


def test_a_timeout_asks_the_jobs_own_hooks_and_costs_its_neighbour_no_try(worker, tmp_path):
    worker("--threads", 2)
    neighbour = jobs.held(tmp_path).dispatch()
    wait_for(lambda: marks(tmp_path / "job"))
    assert jobs.SlowOnce(tmp_path / "slow").dispatch().wait(30).result == 2
    (tmp_path / "go").touch()
    assert neighbour.wait(30).status == "succeeded"
    assert (neighbour.node.failed_tries, neighbour.node.losses) == (0, 0)


def test_an_atomic_jobs_writes_take_effect_once(worker):
    worker("--processes", 2)
    texts = ["twice", *map(str, range(30))]
    run = batch(map(jobs.atomic_write, texts)).dispatch().wait(30)
    assert (run.result, sorted(written()), run.tries) == (texts, sorted(texts), 32)


def test_a_running_job_reports_and_obeys_a_cancel(worker, tmp_path):
    worker()
    run = chain([jobs.obedient(tmp_path / "job"), note("next")]).dispatch()
    wait_for(lambda: run.refresh().message == "working" and run.progress)
    assert run.cancel().wait(30).counts["cancelled"] == 2
    assert written() == []


def test_an_error_after_a_cancel_ends_the_job_and_not_the_worker(worker, tmp_path):
    worker()
    run = jobs.raises_after_go(tmp_path).using(max_retries=3, backoff=0).dispatch()
    wait_for(lambda: marks(tmp_path / "job"))
    run.cancel()
    (tmp_path / "go").touch()
    assert (run.wait(30).status, run.tries, run.error.message) == ("cancelled", 1, "unrelated")
    assert noop().dispatch().wait(30).status == "succeeded"


def test_a_forced_cancel_stops_a_job_that_holds_the_gil(worker, tmp_path):
    worker()
    run = jobs.holds_the_gil(tmp_path / "job", 600).dispatch()
    [pid] = wait_for(lambda: marks(tmp_path / "job"))
    assert run.cancel(force=True).wait(30).status == "cancelled"
    assert is_dead(pid)


def test_a_killed_workers_job_moves_to_another(worker, tmp_path):
    first = worker(LEASE=2)
    run = chain([note("one"), jobs.held(tmp_path), note("three")]).dispatch()
    [pid] = wait_for(lambda: marks(tmp_path / "job"))
    worker(LEASE=2)
    first.signal(signal.SIGKILL)
    wait_for(lambda: is_dead(pid) and len(marks(tmp_path / "job")) == 2)
    (tmp_path / "go").touch()
    assert (run.wait(30).status, written()) == ("succeeded", ["one", "three"])


@pytest.mark.parametrize("threads", [1, 4])
def test_a_job_that_kills_its_process_fails_alone(worker, tmp_path, threads):
    good = [jobs.tick(tmp_path / "good")] * 100
    ids = dispatch_many([*good, jobs.suicidal(tmp_path / "bad"), *good])
    worker("--threads", threads)
    run = watch(ids[100]).wait(60)
    assert (run.status, run.error.type, len(marks(tmp_path / "bad"))) == ("failed", "WorkerLost", 3)
    wait_for(lambda: Job.objects.filter(status="succeeded").count() == 200)


def test_a_job_that_may_not_rerun_fails_at_its_first_loss(worker, tmp_path):
    worker()
    run = jobs.suicidal(tmp_path / "bad").using(rerun_if_lost=False).dispatch().wait(30)
    assert (run.error.type, run.tries, len(marks(tmp_path / "bad"))) == ("WorkerLost", 1, 1)


def test_sigterm_lets_a_job_finish_and_a_second_hands_it_back(worker, tmp_path):
    first = worker()
    run = jobs.held(tmp_path).dispatch()
    [pid] = wait_for(lambda: marks(tmp_path / "job"))
    first.signal(signal.SIGTERM, whole_tree=True)
    first.wait_for_output("is stopping")
    assert not is_dead(pid)
    assert (first.stop(), is_dead(pid)) == (0, True)
    assert (run.refresh().status, run.node.losses, run.node.failed_tries) == ("waiting", 0, 0)
    second = worker()
    wait_for(lambda: len(marks(tmp_path / "job")) == 2)
    second.signal(signal.SIGTERM)
    second.wait_for_output("is stopping")
    late = noop().dispatch()
    (tmp_path / "go").touch()
    assert (second.wait(), run.refresh().status, late.refresh().tries) == (0, "succeeded", 0)


def test_processes_are_replaced_after_max_jobs(worker, tmp_path):
    worker("--max-jobs", 2)
    batch([jobs.tick(tmp_path / "pids")] * 5).dispatch().wait(60)
    pids = marks(tmp_path / "pids")
    assert sorted(map(pids.count, set(pids))) == [1, 2, 2]


def test_processes_are_replaced_past_max_memory(worker, tmp_path):
    worker("--max-memory", 1)
    chain([jobs.tick(tmp_path / "pids")] * 2).dispatch().wait(60)
    assert len(set(marks(tmp_path / "pids"))) == 2


@pytest.mark.parametrize("how", ["atomic", "autocommit"])
def test_a_transaction_left_open_fails_its_job_and_swallows_no_later_writes(worker, how):
    members = [*[noop()] * 20, jobs.leaves_open(how), note("a"), note("b")]
    run = batch(members).allow_failures().dispatch()
    worker()
    [failure] = run.wait(30).failures
    assert "left a transaction open" in failure.error.message
    assert written() == ["a", "b"]
