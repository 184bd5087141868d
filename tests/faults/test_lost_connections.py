"""A connection that breaks in jobflow's own code must not count against a job or a worker."""

import time
from contextlib import suppress
from unittest.mock import DEFAULT, Mock

import pytest
from django.db import OperationalError, connection, transaction

from django_jobflow import chain, current, db, job, watch
from django_jobflow.db import clock
from django_jobflow.engine.claim import Request, claim
from django_jobflow.rules import lanes
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.record import SECOND
from django_jobflow.running import runner
from django_jobflow.running.context import Context
from django_jobflow.worker.board import Board
from django_jobflow.worker.books import Books
from django_jobflow.worker.patience import Patience
from tests.app.jobs import echo, note, written
from tests.faults.observing import only_on

pytestmark = pytest.mark.django_db(transaction=True)
away = []  # While it holds anything, the next query fails.


def fail_when_away(execute, *query):
    if away:
        raise away.pop()
    return execute(*query)


def refuse():
    raise OperationalError("refused")


@job
def adds_as_the_database_goes() -> None:
    current().add(note("added"))
    away.append(OperationalError("gone"))


def test_a_supervisor_thread_outlasts_a_database_that_refuses_connections(monkeypatch):
    connection.close()
    monkeypatch.setattr(connection, "connect", refuse)
    patience = Patience("connect")
    for _ in range(3):
        with patience:
            connection.ensure_connection()
    assert patience.failures == 3


def test_a_job_whose_arguments_cannot_be_read_just_now_uses_no_try(drain):
    run, failures = echo("long" * 10_000).dispatch(), [OperationalError("gone")]

    def fail_once(execute, sql, *rest):
        if failures and "args" in sql.split()[1]:
            raise failures.pop()
        return execute(sql, *rest)

    with connection.execute_wrapper(fail_once):
        drain()
    assert (run.refresh().status, failures) == ("succeeded", [])


def test_an_atomic_job_whose_transaction_cannot_begin_uses_no_try(drain, monkeypatch):
    run = note("once").using(atomic=True).dispatch()
    monkeypatch.setattr(runner, "transaction", Mock(wraps=transaction))
    runner.transaction.atomic.side_effect = [OperationalError("refused"), DEFAULT]
    drain()
    assert (run.refresh().status, written()) == ("succeeded", ["once"])


@only_on("postgresql")
def test_an_atomic_job_that_is_frozen_just_before_its_commit_uses_no_try(
    drain, monkeypatch, settings
):
    settings.JOBFLOW = {"LEASE": 1}
    run, book, freezes = note("once").using(atomic=True).dispatch(), runner._book, [1.5, 0]

    def freeze_after_booking(work, lean=False, transact=db.transact):
        booked = transact(work, lean)
        if getattr(work, "func", None) is book:
            time.sleep(freezes.pop(0))
        return booked

    monkeypatch.setattr(db, "transact", freeze_after_booking)
    drain()
    assert (run.refresh().status, written(), freezes) == ("succeeded", ["once"], [])


def claimed(work):
    work.dispatch()
    request = Request(db.new_key(), db.new_key(), lanes.READY + "default", 1)
    return db.transact(lambda session: claim(session, request))[0], request.claim_id


def test_the_end_of_an_outage_behind_a_pooler_is_not_taken_for_a_refused_result():
    record, claim_id = claimed(echo(7))
    books = Books(Board(()), "here")
    books.add([Outcome(record, claim_id, Event.RETURNED, db.now(), result="7")])
    away.extend(OperationalError("gone") for _ in range(4))
    with connection.execute_wrapper(fail_when_away):
        while books.outbox:
            with suppress(OperationalError):
                books.post(lambda lanes: None)
    assert (watch(record.id).status, watch(record.id).result) == ("succeeded", 7)


def test_a_long_job_that_has_returned_needs_no_database_to_hand_in_its_work(monkeypatch):
    record, claim_id = claimed(chain([adds_as_the_database_goes()]))
    monkeypatch.setattr(clock, "_read_at", clock._read_at)
    clock.adopt(clock.offset())
    monkeypatch.setattr(clock, "ticks", lambda real=clock.ticks: real() + 60 * SECOND)
    monkeypatch.setattr(type(db.session()), "read_clock", lambda self: refuse())
    with connection.execute_wrapper(fail_when_away):
        outcome = runner.run(Context(record, claim_id, Mock()))
    away.clear()
    assert (outcome.event, len(outcome.additions.top_ids)) == (Event.RETURNED, 1)
