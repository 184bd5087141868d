"""The web process's side of a deployment test: uses every verb once, beside a running worker."""

import pytest
from django.contrib.auth import get_user_model
from django.core.management import call_command
from django.db import connection, transaction
from django.test import Client

from django_jobflow import batch, chain, db, dispatch_many, reporting, watch
from django_jobflow.models import Node, Watch
from tests.app.jobs import boom, echo, noop, note, previous
from tests.app.models import Entry
from tests.deployments import jobs
from tests.processes import wait_for
from tests.recount import check_counters
from tests.worker.jobs import atomic_write

TEXT = "tab\t quote' percent%s backslash\\ \N{ROCKET}"


def count(text):
    return Entry.objects.using("default").filter(text=text).count()


def pipelines():
    wide = batch(echo([number, TEXT]) for number in range(300))
    run = chain([echo(TEXT), batch([previous(), wide])]).then(note("then")).dispatch()
    assert run.wait(60).result == [TEXT, [[number, TEXT] for number in range(300)]]
    assert (run.tries, count("then")) == (302, 1)
    assert {watch(id).wait(60).status for id in dispatch_many([noop()] * 30)} == {"succeeded"}
    assert batch([jobs.grows(), chain([])]).dispatch().wait(60).counts["succeeded"] == 4
    assert chain([echo(1), previous()]).dispatch_sync().result == 1


def failures():
    run = batch([boom(), noop()]).allow_failures().finally_(note("finally")).dispatch().wait(60)
    assert ([each.error.message for each in run.failures], count("finally")) == (["boom"], 1)
    assert jobs.Resumes().dispatch().wait(60).result == 2


def steering():
    run = chain([jobs.until_cancelled(), noop()]).dispatch()
    wait_for(lambda: run.refresh().message == "working")
    assert run.cancel().wait(60).counts["cancelled"] == 2
    later = jobs.unique("a").delay_for(600).dispatch()
    assert jobs.unique("a").dispatch() == later
    soon = noop().delay_for(0.3).dispatch().wait(60)
    assert (soon.node.started_at - soon.node.created_at).total_seconds() >= 0.3
    assert later.cancel().status == "cancelled"
    assert later.retry().cancel().status == "cancelled"
    outside = Watch.objects.start("Outside")
    with reporting(outside.id) as watcher:
        watcher.progress(1, 2)
    assert outside.refresh().status == "succeeded"


def transactions():
    before = Node.objects.using(db.alias()).count()
    with transaction.atomic():
        note("rolled back").dispatch()
        transaction.set_rollback(True)
    assert Node.objects.using(db.alias()).count() == before
    with transaction.atomic():
        run = chain([jobs.reads(Entry.objects.create(text="order"))]).dispatch()
        assert Node.objects.using(db.alias()).count() == before + 2 * (db.alias() == "default")
    assert run.wait(60).result == "order"
    if db.alias() == "default":
        run = batch(atomic_write("once") for _ in range(20)).dispatch().wait(60)
        assert (run.status, count("once")) == ("succeeded", 20)


def requests():
    owner, stranger = Client(), Client()
    for client, name in (owner, "owner@example.com"), (stranger, "stranger@example.com"):
        client.force_login(get_user_model().objects.get(email=name))
    run = watch(owner.post("/order/", {"text": "ordered"}).text).wait(60)
    address = f"/jobflow/runs/{run.id}/"
    assert owner.get(address).json()["result"] == "ordered"
    assert [each["id"] for each in owner.get("/jobflow/runs/").json()["results"]] == [str(run.id)]
    assert stranger.get(address).status_code == 404
    user = get_user_model().objects.get(email="owner@example.com")
    waiting = noop().delay_for(600).dispatch(owner=user)
    assert owner.post(f"/jobflow/runs/{waiting.id}/cancel/").json()["status"] == "cancelled"
    if connection.settings_dict["ATOMIC_REQUESTS"]:
        with pytest.raises(ValueError, match="The view fails"):
            owner.post("/order/", {"text": "refused"})
        assert len(owner.get("/jobflow/runs/").json()["results"]) == 2


def main():
    for part in pipelines, failures, steering, transactions, requests:
        part()
    check_counters(finished=True)
    call_command("jobflow", "status")
    call_command("jobflow", "prune", "--older-than", "0")
    assert not Node.objects.using(db.alias()).exists()
    print("The job's driver was", jobs.driver().dispatch().wait(60).result)
