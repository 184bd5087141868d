from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, connections

from django_jobflow import db
from django_jobflow.engine import limits, timers
from tests.app.jobs import noop
from tests.processes import wait_for

pytestmark = pytest.mark.skipif(
    connection.vendor != "postgresql", reason="Only there does a lock miss a row that is replaced."
)


def is_blocking_another():
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT 1 FROM pg_locks"
            " WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"
        )
        return cursor.fetchone()


@pytest.mark.parametrize(
    ("job", "move"),
    [(noop().using(concurrency=1), limits.admit), (noop().delay_for(60), timers.promote)],
)
def test_a_job_that_is_cancelled_as_it_enters_its_queue_never_runs(
    transactional_db, drain, job, move
):
    run = job.dispatch()

    def cancel():
        try:
            run.cancel()
        finally:
            connections.close_all()

    def move_during_cancel(session):
        assert move(session, due_by=2**62)
        session.flush()
        cancelling = pool.submit(cancel)
        wait_for(is_blocking_another)
        return cancelling

    with ThreadPoolExecutor(1) as pool:
        db.transact(move_during_cancel).result()
    assert (run.status, drain()) == ("cancelled", [])
