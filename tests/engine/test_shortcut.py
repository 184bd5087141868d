"""A chain step that takes its successor straight into its claim must leave no other trace."""

import pytest
from django.core.management import call_command
from django.db import connection

from django_jobflow import batch, chain, signals
from django_jobflow.models import Claim, Node, Ticket
from django_jobflow.rules.record import Report
from tests.app.jobs import echo, noop
from tests.engine.holding import hold

pytestmark = pytest.mark.skipif(connection.vendor != "postgresql", reason="needs PostgreSQL")


def everything():
    return [list(model.objects.order_by("pk").values()) for model in (Node, Ticket, Claim)]


def statuses(run):
    return [child.status for child in run.refresh().children]


def test_the_real_times_and_results_are_stored():
    run = chain([echo(1), echo(2), echo(3)]).dispatch()
    second = hold().step_on(started_at=5_000_000, ended_at=6_000_000, result='"it\'s"')
    third = second.step_on(started_at=7_000_000, ended_at=8_000_000)
    assert third.finish(result="3")
    first, second, _ = run.refresh().children
    assert (run.status, first.result, second.result, run.result) == ("succeeded", "it's", None, 3)
    for step, times in (first.node, [5, 6]), (second.node, [7, 8]):
        assert [step.started_at.timestamp(), step.finished_at.timestamp()] == times
        assert (step.worker, step.tries) == ("test", 1)
    assert run.node.started_at == first.node.started_at


def test_the_next_step_is_released_when_its_turn_comes(travel):
    run = chain([noop(), noop()]).dispatch()
    held = hold()
    travel(100)
    step = held.step_on().job
    assert step.due_at >= held.job.due_at + 100_000_000
    assert run.children[1].node.due_at.timestamp() == step.due_at / 1_000_000


def test_a_long_chain_inside_others_never_leaves_the_shortcut():
    run = batch([chain([chain([noop()] * 80)])]).dispatch()
    held = hold()
    for _ in range(79):
        held = held.step_on()
    assert run.refresh().counts["succeeded"] == 79
    assert held.step_on() is None
    assert held.finish()
    assert run.refresh().status == "succeeded"


@pytest.mark.parametrize("steps_before", [0, 2])
@pytest.mark.parametrize(
    ("happening", "then"),
    [
        (lambda run: run.cancel(), "cancelled"),
        (lambda run: run.children[-1].cancel(), "cancelled"),
        (lambda run: call_command("jobflow", "pause", "default"), "waiting"),
        (lambda run: noop().using(priority=5).dispatch(), "waiting"),
    ],
    ids=["cancel", "cancel of the next step", "pause", "other work"],
)
def test_what_happens_while_a_step_runs_is_respected(happening, then, steps_before):
    run = chain([noop()] * (steps_before + 2)).dispatch()
    held = hold()
    for _ in range(steps_before):
        held = held.step_on()
    happening(run)
    before = everything()
    assert held.step_on() is None
    assert everything() == before
    assert held.finish()
    assert statuses(run)[-2:] == ["succeeded", then]


def test_a_claim_that_was_taken_over_changes_nothing():
    chain([noop(), noop()]).dispatch()
    held = hold()
    assert held.finish()
    hold()
    before = everything()
    assert held.step_on() is None
    assert everything() == before


@pytest.mark.parametrize(
    "step",
    [
        noop().delay_for(60),
        noop().using(queue="other"),
        noop().using(concurrency=1),
        noop().using(rerun_if_lost=False),
        batch([noop()]),
        chain([]),
    ],
    ids=["delayed", "other queue", "limited", "at most once", "batch", "empty"],
)
def test_a_step_that_needs_more_than_a_claim_goes_the_usual_way(step):
    chain([noop(), step]).dispatch()
    held, before = hold(), everything()
    assert held.step_on() is None
    assert everything() == before


@pytest.mark.parametrize("fields", [{"report": Report(1, 2)}, {"marked": True}])
def test_a_success_with_more_to_say_goes_the_usual_way(fields):
    chain([noop(), noop()]).dispatch()
    assert hold().step_on(**fields) is None


def test_signals_are_sent_only_for_a_shortcut_that_was_taken(django_capture_on_commit_callbacks):
    heard = []

    def hear(run_id, status, **details):
        heard.append((run_id, status))

    run = chain([noop(), noop(), noop()]).dispatch()
    signals.finished.connect(hear)
    try:
        with django_capture_on_commit_callbacks(execute=True):
            second = hold().step_on()
            noop().dispatch()
            assert second.step_on() is None
    finally:
        signals.finished.disconnect(hear)
    assert heard == [(run.children[0].id, "succeeded")]
