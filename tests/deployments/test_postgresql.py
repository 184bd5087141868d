"""The ways in which projects connect to PostgreSQL."""

import pytest

from django_jobflow import batch
from tests.app.jobs import noop
from tests.deployments import jobs
from tests.deployments.conftest import SETTINGS
from tests.deployments.databases import database
from tests.deployments.pgbouncer import PgBouncer
from tests.faults.observing import only_on, rows
from tests.processes import wait_for
from tests.servers import HOST

pytestmark = only_on("postgresql")


def test_through_pgbouncer_in_transaction_mode(tour, tmp_path):
    with PgBouncer(tmp_path, database()) as bouncer:
        pooled = database(HOST=HOST, PORT=bouncer.port, DISABLE_SERVER_SIDE_CURSORS=True)
        tour(DATABASES={"default": pooled})


@pytest.mark.parametrize(
    "options",
    [{"pool": True}, {"server_side_binding": True}, {"isolation_level": 3}, {"isolation_level": 4}],
    ids=["pool", "server-side binding", "repeatable read", "serializable"],
)
def test_with_connection_options(tour, options):
    tour(DATABASES={"default": database(OPTIONS=options, ATOMIC_REQUESTS=True)})


def test_with_psycopg2(tour):
    env = {"DJANGO_SETTINGS_MODULE": "tests.deployments.psycopg2_settings"}
    assert "driver was psycopg2" in tour(env=env)


def pooled(size):
    modules = [*SETTINGS["JOB_MODULES"], "tests.deployments.queries_at_start"]
    pool = {"min_size": size, "max_size": size, "timeout": 20}
    return {"JOB_MODULES": modules, "DATABASES": {"default": database(OPTIONS={"pool": pool})}}


def test_each_process_has_its_own_connections_and_leaves_none_behind(processes, tmp_path):
    worker = processes.worker("--processes", 4, "--max-jobs", 1, settings=pooled(2))
    run = batch([jobs.session(tmp_path / "job", company=4)] * 8).dispatch().wait(90)
    pids, backends = zip(*run.result, strict=True)
    assert len(set(pids)) == len(set(backends)) == 8
    still_open = "SELECT pid FROM pg_stat_activity WHERE pid = ANY(%s)"
    wait_for(lambda: not rows(still_open, list(backends)))
    assert worker.stop() == 0


def test_threads_take_turns_at_a_smaller_pool(processes, tmp_path):
    processes.worker("--threads", 6, settings=pooled(1))
    run = batch([jobs.session(tmp_path / "job", company=6)] * 18).dispatch().wait(90)
    assert (run.error, run.tries) == (None, 18)
    assert len(set(run.result)) == 1


def test_a_worker_holds_the_documented_number_of_connections(processes):
    processes.worker("--processes", 2, settings=pooled(3))
    others = (
        "SELECT 1 FROM pg_stat_activity WHERE datname = current_database()"
        " AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
    )
    noop().dispatch().wait(60)
    wait_for(lambda: len(rows(others)) == 5 + 2 + 2 * 3, timeout=20)
