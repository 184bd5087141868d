"""Cost follows live work. To try a larger history: JOBFLOW_HISTORY=1000000"""

import json
import os
from io import StringIO

import pytest
from django.core.management import call_command
from django.db import connection

from django_jobflow import batch, chain, db, dispatch_many
from django_jobflow.db import queries
from django_jobflow.models import Node, Ticket
from tests.app.jobs import noop
from tests.faults.observing import outlast, rows
from tests.processes import wait_for
from tests.worker.jobs import held

HISTORY = int(os.environ.get("JOBFLOW_HISTORY", "10000"))


def effort(work):
    """How many rows the database read for `work`, or on SQLite how many steps it took."""
    if connection.vendor == "sqlite":
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(1), 20)
        work()
        connection.connection.set_progress_handler(None, 0)
        return len(steps)
    before = rows_read()
    work()
    return rows_read() - before


def rows_read():
    if connection.vendor == "mysql":
        return sum(int(count) for _, count in rows("SHOW SESSION STATUS LIKE %s", "Handler_read%"))
    rows("SELECT pg_stat_force_next_flush()")
    return rows("SELECT SUM(seq_tup_read + idx_tup_fetch) FROM pg_stat_user_tables")[0][0]


def analyse():
    statement = "ANALYZE TABLE" if connection.vendor == "mysql" else "ANALYZE"
    with connection.cursor() as cursor:
        for model in Node, Ticket:
            cursor.execute(f"{statement} {model._meta.db_table}")


@pytest.fixture
def one_round(transactional_db, drain):
    def effort_of_one_round():
        chain([noop(), batch([noop()] * 3)]).then(noop()).dispatch()
        return effort(lambda: (queries.survey(db.session()), drain(through_delays=False)))

    return effort_of_one_round


def test_history_and_jobs_that_are_not_due_add_nothing_to_a_claim(one_round):
    analyse()  # Statistics that say "empty" are the worst to be left with.
    empty = one_round()
    dispatch_many(noop() for _ in range(HISTORY))
    Ticket.objects.all().delete()
    Node.objects.update(status="succeeded")
    db.session().tidy()  # As a worker does after a burst, which leaves a big table of no rows.
    dispatch_many(noop().delay_for(3600) for _ in range(HISTORY // 10))
    chain([noop().delay_for(3600), *[noop()] * (HISTORY // 10)]).dispatch()
    assert 0 < one_round() < 2 * empty + 100
    analyse()
    assert 0 < one_round() < 2 * empty + 100


def test_finishing_a_member_costs_the_same_in_a_wide_batch(transactional_db, drain):
    def effort_among(others):
        batch([noop(), *[noop().on_queue("idle").delay_for(3600)] * others]).dispatch()
        return effort(lambda: drain(through_delays=False))

    narrow = effort_among(1)
    assert 0 < effort_among(HISTORY // 2) < 2 * narrow + 100


def open_transactions():
    if connection.vendor == "sqlite":  # The log can be emptied only past every reader.
        return {"a reader"} if rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0] else set()
    if connection.vendor == "mysql":
        sql = (
            "SELECT id, trx_started FROM information_schema.INNODB_TRX"
            " JOIN information_schema.PROCESSLIST ON id = trx_mysql_thread_id WHERE db = DATABASE()"
        )
    else:
        sql = (
            "SELECT pid, xact_start FROM pg_stat_activity WHERE datname = current_database()"
            " AND backend_type = 'client backend' AND xact_start IS NOT NULL"
        )
    return set(rows(sql))


def test_a_long_job_holds_no_transaction_and_its_row_is_left_alone(worker, tmp_path):
    worker("--processes", 2, "--queue", "default")
    unserved = noop().on_queue("unserved").dispatch()
    run = held(tmp_path).dispatch()
    wait_for(lambda: run.refresh().status == "running")
    row, transactions = Node.objects.values().get(pk=run.id), open_transactions()
    assert batch([noop()] * 500).dispatch().wait(60).status == "succeeded"
    outlast(1)
    assert not transactions & open_transactions()
    assert Node.objects.values().get(pk=run.id) == row

    call_command("jobflow", "status", "--json", stdout=(out := StringIO()))
    ages = {queue["name"]: queue["oldest_ready"] for queue in json.loads(out.getvalue())["queues"]}
    assert (ages["default"], unserved.refresh().tries) == (None, 0)
    assert ages["unserved"] > 1
