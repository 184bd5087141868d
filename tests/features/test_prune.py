import pytest

from django_jobflow import RunNotFound, batch, chain, dispatch_many
from django_jobflow.db import queries
from django_jobflow.engine import prune
from django_jobflow.models import Attempt, Node
from tests.app.jobs import boom, noop
from tests.processes import wait_for

DAY = 86_400


def pruned(days):
    return sum(prune.prune(days * DAY))


def test_only_trees_that_ended_long_enough_ago_are_deleted(clock, drain):
    old = chain([batch([noop(), boom()])]).catch(noop()).dispatch()
    live = chain([noop(), noop().delay_for(11 * DAY)]).dispatch()
    recent = noop().delay_for(9 * DAY).dispatch()
    for days in (9, 1):
        drain(through_delays=False)
        clock.advance(days * DAY)
    assert pruned(7) == 1
    with pytest.raises(RunNotFound):
        old.refresh()
    assert [step.status for step in live.children] == ["succeeded", "waiting"]
    assert recent.refresh().status == "succeeded"
    assert (Node.objects.count(), Attempt.objects.count()) == (4, 0)


def test_a_tree_stays_until_its_callbacks_have_ended(clock, drain):
    chain([noop().then(noop().delay_for(30 * DAY))]).dispatch()
    drain(through_delays=False)
    clock.advance(30 * DAY)
    assert pruned(7) == 0
    drain()
    assert (pruned(7), Node.objects.count()) == (1, 0)


def test_many_trees_go_in_small_transactions_past_those_that_stay(clock, drain, monkeypatch):
    dispatch_many([noop().then(noop().delay_for(DAY))] * 12 + [noop()] * 25)
    drain(through_delays=False)
    monkeypatch.setattr(prune, "_ROOTS", 10)
    monkeypatch.setattr(queries, "PAGE", 4)
    counts = list(prune.prune(0))
    assert (sum(counts), max(counts), Node.objects.count()) == (25, 4, 24)


def test_workers_delete_only_with_keep_for(processes):
    waiting = noop().delay_for(DAY).dispatch()
    worker = processes.worker()
    done = noop().dispatch().wait(60)
    worker.stop()
    assert done.refresh().status == "succeeded"
    processes.worker(settings={"JOBFLOW": {"KEEP_FOR": 0}})
    wait_for(lambda: not Node.objects.filter(pk=done.id).exists())
    assert waiting.refresh().status == "waiting"
