import pytest
from django.db import transaction

from django_jobflow import chain, dispatch_many, signals
from tests.app.jobs import flaky, noop, note, written
from tests.app.models import Entry

NAMES = ("dispatched", "started", "retrying", "finished")
pytestmark = pytest.mark.usefixtures("transactional_db")


@pytest.fixture
def heard(listen):
    heard = []
    for event in NAMES:

        def receiver(signal, event=event, **details):
            heard.append({"event": event, **details})

        listen(getattr(signals, event), receiver)
    return heard


def test_signals_follow_a_job_through_a_retry(heard, drain):
    run = flaky("f").using(max_retries=1).dispatch()
    drain()
    common = {"sender": flaky, "run_id": run.id, "name": run.name}
    assert heard == [
        {"event": "dispatched", **common},
        {"event": "started", **common, "job": flaky("f")},
        {"event": "retrying", **common, "error_type": "ValueError", "try_index": 2},
        {"event": "started", **common, "job": flaky("f")},
        {"event": "finished", **common, "kind": "job", "status": "succeeded"},
    ]


def test_every_node_is_announced_as_finished_once(heard):
    run = chain([noop(), noop()]).dispatch().cancel()
    finished = {(h["run_id"], h["sender"], h["status"]) for h in heard[1:]}
    steps = {(step.id, noop, "cancelled") for step in run.children}
    assert (finished, len(heard)) == ({(run.id, None, "cancelled"), *steps}, 4)


def test_dispatched_waits_for_the_commit_and_skips_duplicates(heard):
    with transaction.atomic():
        noop().dispatch()
        transaction.set_rollback(True)
    with transaction.atomic():
        ids = dispatch_many([noop(), *[noop().using(unique=True)] * 2])
        assert heard == []
    assert sorted(h["run_id"] for h in heard) == sorted(set(ids))


def test_a_receiver_that_raises_is_logged_and_harms_no_job(listen, drain, caplog):
    for event in NAMES:
        listen(getattr(signals, event), lambda **details: 1 / 0)
    run = flaky("f").using(max_retries=1).dispatch()
    drain()
    assert (run.refresh().status, run.tries) == ("succeeded", 2)
    assert sum(record.name == "django.dispatch" for record in caplog.records) == 5


def test_a_database_error_in_a_receiver_does_not_doom_an_atomic_job(listen, drain):
    listen(signals.started, lambda **details: Entry.objects.create(text=None))
    run = note("a").using(atomic=True).dispatch()
    drain()
    assert (run.refresh().status, written()) == ("succeeded", ["a"])
