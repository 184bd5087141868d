"""Workers on several hosts, and a network that fails between them and the database."""

import contextlib
import os
import subprocess
import time

import pytest

from django_jobflow import batch, chain
from django_jobflow.models import Worker
from tests.app.jobs import note, written
from tests.faults import jobs
from tests.faults.hosts import network
from tests.faults.jobs import LEASE
from tests.faults.observing import on_servers, outlast, start_number
from tests.faults.own_database import connected_to, database_at, own_server
from tests.processes import wait_for
from tests.recount import check_counters
from tests.worker.jobs import held

pytestmark = on_servers


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        try:
            hub, hosts = stack.enter_context(network("east", "west"))
        except (OSError, subprocess.CalledProcessError) as error:
            if os.environ.get("JOBFLOW_REQUIRE_SERVICES"):
                raise
            pytest.skip(f"Network namespaces need Linux, root and iproute2: {error}")
        server = stack.enter_context(own_server(tmp_path_factory.mktemp("server"), hub))
        for host in hosts:
            host.settings = {"DATABASES": {"default": database_at(server.url_at(hub))}}
        yield server, hosts


@pytest.fixture
def hosts(site, transactional_db):
    server, hosts = site
    with connected_to(database_at(server.url)):
        yield hosts
    for host in hosts:
        host.heal()


@pytest.fixture
def worker_on(hosts, worker):
    return lambda host, *args, **jobflow: worker(
        *args, prefix=host.prefix, settings=host.settings, **jobflow
    )


def test_a_host_that_is_cut_off_loses_its_job_and_later_rejoins(
    hosts, worker_on, processes, tmp_path
):
    east, west = hosts
    worker_on(east)
    run = chain([jobs.until_told(tmp_path), note("next")]).dispatch()
    stale = start_number(1, tmp_path / "job")
    wait_for(lambda: run.refresh().message == str(stale))
    other = worker_on(west)
    east.cut_off()
    fresh = start_number(2, tmp_path / "job")
    assert [worker.host for worker in Worker.objects.all()] == ["west"]

    east.heal()
    assert start_number(1, tmp_path / "told") == stale
    wait_for(lambda: Worker.objects.count() == 2)
    (tmp_path / "go").touch()
    assert (run.wait(30).status, run.message, written()) == ("succeeded", str(fresh), ["next"])
    check_counters(finished=True)

    other.stop()
    assert note("rejoined").dispatch().wait(60).node.worker.startswith("east:")
    checks = [
        processes.manage("jobflow", "health", prefix=host.prefix, settings=host.settings)
        for host in hosts
    ]
    assert [check.wait() for check in checks] == [0, 1]


def test_hosts_that_all_lose_the_network_do_not_give_each_other_up(hosts, worker_on, tmp_path):
    lease = 2 * LEASE
    workers = [worker_on(host, LEASE=lease) for host in hosts]
    run = batch([held(tmp_path)] * 2).dispatch()
    start_number(2, tmp_path / "job")
    # TCP doubles its pauses, so the host that was cut off first would be the last to notice.
    for host in hosts:
        host.cut_off()
        time.sleep(lease / 4)
    time.sleep(1.25 * lease)
    for host in hosts:
        host.heal()
    outlast(3)
    (tmp_path / "go").touch()
    assert (run.wait(60).status, run.tries) == ("succeeded", 2)
    assert not [each for each in workers if "Taking over" in each.output()]
