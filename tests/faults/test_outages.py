"""The database goes away under running workers."""

import time

import pytest
from django.db import connection

from django_jobflow import batch
from django_jobflow.models import Worker
from tests.app.jobs import note, written
from tests.faults import jobs
from tests.faults.jobs import LEASE
from tests.faults.observing import is_dead, on_servers, outlast, start_number
from tests.faults.own_database import connected_to, database_at, own_server
from tests.processes import wait_for
from tests.recount import check_counters
from tests.worker.jobs import atomic_write, held, marks

pytestmark = on_servers


@pytest.fixture(scope="module")
def running_server(tmp_path_factory):
    with own_server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
def server(running_server, transactional_db):
    with connected_to(database_at(running_server.url)):
        yield running_server
    if running_server.popen.poll() is not None:  # The test failed halfway.
        running_server.start()


@pytest.mark.parametrize("threads", [1, 2])
def test_an_idle_worker_and_its_jobs_reconnect_after_a_restart(server, worker, threads):
    worker("--threads", threads)
    batch([note("before")] * 4).dispatch().wait(30)
    server.stop()
    connection.close()
    server.start()
    run = batch([note("after"), atomic_write("after")] * 2).dispatch().wait(60)
    assert (run.status, run.tries, written().count("after")) == ("succeeded", 4, 4)


def test_a_result_waits_for_a_crashed_database_to_come_back(server, worker, tmp_path):
    started = worker()
    run = held(tmp_path).dispatch()
    pid = start_number(1, tmp_path / "job")
    server.crash()
    connection.close()
    (tmp_path / "go").touch()
    started.wait_for_output("Could not record jobs, and will keep trying")
    server.start()
    assert (run.wait(60).result, run.tries, len(marks(tmp_path / "job"))) == (pid, 1, 1)
    assert note("next").dispatch().wait(30).status == "succeeded"
    assert "Traceback" not in started.output()


def test_after_an_outage_longer_than_the_lease_no_worker_is_given_up(server, worker, tmp_path):
    # A rejoining worker waits half a lease for the others, who retry once a second.
    workers = [worker(LEASE=2 * LEASE) for _ in range(2)]
    run = batch([held(tmp_path)] * 2).dispatch()
    start_number(2, tmp_path / "job")
    server.stop()
    connection.close()
    time.sleep(2.5 * LEASE)
    server.start()
    outlast(2)
    (tmp_path / "go").touch()
    assert (run.wait(30).status, run.tries, Worker.objects.count()) == ("succeeded", 2, 2)
    assert not [each for each in workers if "Taking over" in each.output()]
    check_counters(finished=True)


def test_a_timeout_is_enforced_while_the_database_is_away(server, worker, tmp_path):
    worker()
    run = jobs.sleeps(tmp_path / "job", 600).using(timeout=2).dispatch()
    pid = start_number(1, tmp_path / "job")
    server.crash()
    connection.close()
    wait_for(lambda: is_dead(pid))
    server.start()
    assert run.wait(60).error.type == "JobTimeout"


def test_a_job_can_return_more_work_while_the_database_is_away(server, worker, tmp_path):
    started = worker()
    run = jobs.continues_after_go(tmp_path).dispatch()
    pid = start_number(1, tmp_path / "job")
    server.crash()
    connection.close()
    (tmp_path / f"go-{pid}").touch()
    started.wait_for_output("Could not record jobs, and will keep trying")
    server.start()
    assert (run.wait(60).status, len(run.children)) == ("succeeded", 1)
