import threading
import time
from contextlib import suppress

import pytest
from django.db import Error, connection, transaction

from django_jobflow import Fail, InvalidAction, RunNotFound, Terminated, WorkerLost, reporting
from django_jobflow.engine import rescue
from django_jobflow.models import Node, Watch, Worker
from django_jobflow.running.escort import REPORT_EVERY
from tests.app.jobs import noop, write, written
from tests.processes import wait_for
from tests.watching.project import overrides
from tests.watching.project.jobs import export
from tests.watching.project.tasks import celery_app

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def run(ann):
    return Watch.objects.start("Import", owner=ann)


def elsewhere(work):
    """The result of `work` on another connection."""
    results = []
    thread = threading.Thread(target=lambda: (results.append(work()), connection.close()))
    thread.start(), thread.join()
    return results[0]


def test_a_block_that_returns_has_succeeded(run):
    assert run.status == "waiting"
    with reporting(str(run.id)) as watcher:
        assert run.refresh().status == "running"
        watcher.set_meta(rows=3)
    assert (run.refresh().status, run.meta, run.progress) == ("succeeded", {"rows": 3}, 100)
    assert not Worker.objects.exists()


@pytest.mark.parametrize(
    ("error", "shown"),
    [(KeyError("secret"), "Something went wrong."), (Fail("No rows."), "No rows.")],
)
def test_an_exception_fails_the_watch_and_goes_on(run, error, shown):
    with pytest.raises(type(error)), reporting(run.id):
        raise error
    assert run.refresh().as_dict()["error"] == shown
    with reporting(run.id):  # as when another queue tries again
        assert run.refresh().as_dict()["error"] is None
    assert (run.refresh().status, run.tries) == ("succeeded", 2)


def test_only_a_watch_that_may_start_is_entered(run):
    cases = [(run.cancel().id, Terminated), (noop().dispatch().id, InvalidAction)]
    for run_id, refusal in [*cases, ("nonsense", RunNotFound)]:
        with pytest.raises(refusal), reporting(run_id):
            pytest.fail("entered")


def test_the_end_is_recorded_after_the_callers_connection_has_died(run):
    with reporting(run.id):
        connection.connection.close()
    with suppress(Error):  # mysqlclient refuses to close twice.
        connection.close()
    assert run.refresh().status == "succeeded"


def test_work_that_was_given_up_for_dead_does_not_end_in_silence(run):
    def work():
        with reporting(run.id) as watcher:
            wait_for(lambda: rescue.give_up(Worker.objects.get()) or not Worker.objects.exists())
            for _ in watcher.track(range(6000)):
                time.sleep(0.01)

    with pytest.raises(WorkerLost):
        work()
    assert run.refresh().status == "failed"


def test_a_million_reports_cause_a_few_writes_and_the_last_arrives(run):
    began = time.monotonic()
    with reporting(run.id) as watcher:
        for done in range(1, 1_000_001):
            watcher.progress(done, 2_000_000)
        watcher.notify("Quiet now")
        wait_for(lambda: run.refresh().message == "Quiet now")
        assert run.progress == 50
        assert run.node.version <= 3 + (time.monotonic() - began) / REPORT_EVERY
    assert Node.objects.count() == 1


def test_a_transaction_around_the_block_neither_hides_nor_loses_the_watch(run):
    if connection.vendor == "sqlite":
        pytest.skip("SQLite has one writer.")
    with transaction.atomic():
        with reporting(run.id) as watcher:
            write("imported")
            watcher.progress(40)
            wait_for(lambda: elsewhere(lambda: run.refresh().progress) == 40)
            elsewhere(run.cancel)
            wait_for(lambda: watcher.termination_requested)
        transaction.set_rollback(True)
    assert (run.refresh().status, written()) == ("cancelled", [])


@pytest.mark.parametrize("atomic_job", [False, True], ids=["atomic block", "atomic job"])
def test_a_job_reports_and_hears_a_cancel_inside_its_transaction(processes, gate, atomic_job):
    processes.worker(settings=overrides())
    gate.open_to(10 if connection.vendor == "sqlite" else 4)
    run = export(gate.path, not atomic_job).using(atomic=atomic_job).dispatch()
    if connection.vendor == "sqlite":  # Its reports wait, and the job does not.
        assert run.wait(60).as_dict().items() >= {"status": "succeeded", "done": 10}.items()
        return
    wait_for(lambda: run.refresh().progress == 40)
    assert (run.cancel().wait(60).status, written()) == ("cancelled", [])


def test_a_command_reports_and_can_be_cancelled(processes, run, gate):
    command = processes.manage("follow", run.id, gate.path, settings=overrides())
    gate.open_to(3)
    wait_for(lambda: run.refresh().progress == 30)
    run.cancel()
    assert (command.wait(), command.output(), run.refresh().status) == (0, "", "cancelled")


def test_a_celery_task_reports(processes, run, gate, tmp_path):
    (broker := tmp_path / "broker").mkdir()
    command = ["-m", "celery", "-A", "tests.watching.project.tasks", "worker", "--concurrency", 1]
    processes.python(*command, env={"BROKER_FOLDER": str(broker)})
    celery_app(broker).send_task("follow", [str(run.id), gate.path])
    gate.open_to(3)
    wait_for(lambda: run.refresh().progress == 30)
    assert (run.status, run.message) == ("running", "Compressing")
    gate.open_to(10)
    assert run.wait(60).status == "succeeded"


@pytest.mark.parametrize("door", ["detail", "list", "socket"])
def test_a_watch_whose_process_died_fails_with_no_worker(
    processes, open_socket, client_of, ann, run, gate, door
):
    command = processes.manage("follow", run.id, gate.path, settings=overrides())
    peer, client = open_socket(ann), client_of(ann)
    read = {
        "detail": lambda: client.get(f"/jobflow/runs/{run.id}/").json(),
        "list": lambda: client.get("/jobflow/runs/").json()["results"][0],
        "socket": lambda: peer.subscribe(run),
    }[door]
    wait_for(lambda: read()["status"] == "running")
    command.kill()
    Worker.objects.update(lease=0.001)
    wait_for(lambda: read()["status"] == "failed")
    assert run.refresh().error.type == "WorkerLost"
