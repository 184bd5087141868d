import json
from datetime import date, datetime
from uuid import uuid4

import pytest
from django.utils import timezone

from django_jobflow import RunNotFound, batch, chain, current, job, watch
from django_jobflow.rules.outcome import Event
from django_jobflow.rules.record import Report
from tests.app.jobs import boom, echo, noop, note, refuse
from tests.engine.holding import hold


@job
def reports() -> date:
    current().watcher.progress(3, 10, "Three done")
    current().watcher.set_meta(file="a.csv")
    return date(2030, 1, 2)


@pytest.mark.parametrize("id", [uuid4(), "nonsense", None])
def test_an_unknown_id_is_not_found(id):
    with pytest.raises(RunNotFound):
        watch(id)


def test_a_new_job_reads_the_same_from_dispatch_and_from_the_database():
    dispatched = noop().dispatch()
    for run in dispatched, watch(dispatched.id):
        assert (run.name, run.status, run.is_finished) == ("tests.app.jobs.noop", "waiting", False)
        assert (run.children, run.callbacks, run.failures, run.undone) == ([], [], [], [])
        assert (run.tries, run.meta, run.counts["waiting"]) == (0, {}, 1)
        unknown = run.result, run.error, run.progress, run.message, run.last_seen, run.duration
        assert {*unknown, run.eta} == {None}
    assert dispatched.as_dict() == watch(dispatched.id).as_dict()


def test_a_finished_job_shows_its_typed_result_and_last_report(drain):
    run = reports().dispatch()
    drain()
    assert run.status == "waiting"
    assert (run.refresh().result, run.is_finished, run.progress) == (date(2030, 1, 2), True, 100)
    assert (run.message, run.meta) == ("Three done", {"file": "a.csv"})
    assert (run.waiting_for, run.eta) == (None, None)
    assert timezone.is_aware(run.last_seen)
    assert run.duration == pytest.approx(
        (run.node.finished_at - run.node.started_at).total_seconds()
    )


def test_a_pipelines_progress_is_weighted_and_counts_partial_jobs(travel):
    run = batch([noop(), noop().using(weight=2), noop()]).dispatch()
    hold().finish()
    hold().finish(Event.RUNNING, report=Report(1, 2, "Half way"))
    travel(1000)
    assert (run.refresh().progress, run.children[1].progress, run.message) == (50, 50, "Half way")
    assert run.eta == pytest.approx(run.duration, rel=0.05)
    assert run.duration >= 1000
    assert {status: n for status, n in run.counts.items() if n} == dict.fromkeys(
        ["waiting", "running", "succeeded"], 1
    )
    assert (run.as_dict()["done"], run.as_dict()["total"]) == (1, 3)


def test_a_failed_pipeline_does_not_fill_its_bar(drain):
    run = chain([noop(), boom(), noop(), noop()]).dispatch()
    drain()
    assert (run.refresh().progress, run.failures) == (25, [run.children[1]])


def test_waiting_for_names_the_reason(run_due):
    failing = boom().using(max_retries=1).dispatch()
    run_due()
    work = chain([noop().on_queue("mail"), batch([noop(), noop()])]).then(noop())
    run = work.dispatch()
    assert "a retry at" in failing.refresh().waiting_for
    assert "its delay" in noop().delay_for(60).dispatch().waiting_for
    assert "none serves the queue “mail”" in run.waiting_for
    assert run.children[1].waiting_for == "the step before it"
    assert {m.waiting_for for m in run.children[1].children} == {"its pipeline to begin"}
    assert run.callbacks[0].waiting_for == "its run to end"


def test_wait_covers_callbacks_at_any_depth(drain, run_due):
    run = chain([noop().then(noop().delay_for(60))]).dispatch()
    with pytest.raises(TimeoutError, match="still waiting"):
        run.wait(0.01)
    run_due()
    with pytest.raises(TimeoutError, match="callbacks"):
        run.wait(0)
    drain()
    assert run.wait() is run


def test_the_snapshot_is_plain_json(drain):
    run = reports().dispatch()
    first = run.as_dict()
    drain()
    snapshot = json.loads(json.dumps(run.refresh().as_dict()))
    for key in "created_at", "updated_at", "started_at", "completed_at", "last_ping_at":
        assert datetime.fromisoformat(snapshot.pop(key)).tzinfo
    assert snapshot.pop("version") > first["version"]
    assert snapshot == {
        "id": str(run.id),
        "type": "tests.engine.test_run.reports",
        "status": "succeeded",
        "progress": 100,
        "done": 3,
        "total": 10,
        "tries": 1,
        "last_message": "Three done",
        "meta": {"file": "a.csv"},
        "eta": None,
        "result": "2030-01-02",
        "error": None,
    }


def test_the_snapshot_shows_only_the_text_of_a_fail(drain):
    private, public = chain([boom("secret")]).dispatch(), chain([refuse("Declined")]).dispatch()
    drain()
    assert "secret" not in json.dumps(private.refresh().as_dict())
    assert private.as_dict()["error"] == "Something went wrong."
    assert public.refresh().as_dict()["error"] == "Declined"


def test_only_a_roots_snapshot_has_a_result_and_never_a_batchs_list(drain):
    steps = chain([note("inner"), echo("last")]).dispatch()
    members = chain([batch([echo(1)])]).dispatch()
    drain()
    assert steps.refresh().as_dict()["result"] == "last"
    assert [run.as_dict()["result"] for run in (*steps.children, members.refresh())] == [None] * 3
