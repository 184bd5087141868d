from datetime import timedelta
from uuid import uuid4

import pytest
import time_machine
from django.contrib.auth.models import User
from django.utils import timezone

from django_jobflow import batch, chain, dispatch_many, reporting
from django_jobflow.api import accepted, make_token
from django_jobflow.api.serializers import JobflowRunSerializer
from django_jobflow.models import Watch
from django_jobflow.watching.access import AccessPolicy
from tests.app.jobs import boom, echo, flaky, noop, refuse

RUNS = "/jobflow/runs/"


def url(run, action=""):
    return f"{RUNS}{getattr(run, 'id', run)}/{action and action + '/'}"


def all_pages(client, link):
    ids = []
    while link:
        page = client.get(link).json()
        ids, link = ids + [run["id"] for run in page["results"]], page["next"]
    return ids


def test_the_owner_gets_the_snapshot(ann, client_of, drain):
    run = echo({"url": "/a.zip"}).dispatch(owner=ann)
    drain()
    reply = client_of(ann).get(url(str(run.id).upper()))
    assert reply.json() == run.refresh().as_dict()
    assert reply.json().keys() == JobflowRunSerializer().fields.keys()
    assert "no-store" in reply["Cache-Control"]


@pytest.mark.parametrize("action", ["", "children", "cancel", "retry"])
def test_strangers_and_unknown_ids_get_the_same_not_found(ann, bob, staff, client_of, action):
    run, pruned = chain([noop()]).dispatch(owner=ann), noop().dispatch(owner=ann).cancel()
    pruned.forget()
    asked = [(bob, run), (None, run), (staff(), run), (bob, run.children[0])]
    asked += [(ann, pruned), (ann, uuid4()), (ann, "nonsense"), (ann, "%00")]
    for user, target in asked:
        method = "POST" if action in ("cancel", "retry") else "GET"
        reply = client_of(user).generic(method, url(target, action))
        assert reply.status_code == 404
        assert reply.json() == {"error": "not_found", "detail": "Run not found."}
    assert run.refresh().status == "waiting"


def test_arguments_and_exception_text_stay_on_the_server(ann, client_of, drain):
    run = batch([echo("secret"), boom("secret")]).dispatch(owner=ann)
    public = refuse("No rows.").dispatch(owner=ann)
    drain()
    client = client_of(ann)
    for link in (RUNS, url(run), url(run, "children")):
        assert b"secret" not in client.get(link).content
    assert client.get(url(run)).json()["error"] == "Something went wrong."
    assert client.get(url(public)).json()["error"] == "No rows."


def test_the_list_holds_my_roots_newest_first(ann, bob, staff, client_of):
    first, second = chain([noop()]).dispatch(owner=ann), noop().dispatch(owner=ann)
    noop().dispatch(owner=bob), noop().dispatch()
    assert all_pages(client_of(ann), RUNS) == [str(second.id), str(first.id)]
    assert all_pages(client_of(staff("view")), RUNS) == []
    assert client_of(None).get(RUNS).status_code == 403


def test_paging_passes_every_run_of_a_bulk_dispatch_once(ann, client_of):
    ids = dispatch_many([noop()] * 1_500, owner=ann)
    listed = all_pages(client_of(ann), RUNS + "?page_size=9999")
    assert sorted(listed) == sorted(map(str, ids))


def test_a_page_takes_a_fixed_number_of_queries(
    ann, client_of, drain, django_assert_max_num_queries
):
    dispatch_many([echo(1), chain([boom()]), chain([echo(2)])] * 10, owner=ann)
    drain()
    client = client_of(ann)
    with django_assert_max_num_queries(7):
        assert len(client.get(RUNS).json()["results"]) == 30


def test_filters_take_statuses_and_types_as_people_write_them(ann, client_of):
    waiting, cancelled = noop().dispatch(owner=ann), batch([noop()]).dispatch(owner=ann).cancel()
    client = client_of(ann)
    assert all_pages(client, RUNS + "?status=Waiting,+failed") == [str(waiting.id)]
    assert len(all_pages(client, RUNS + "?status=waiting&status=cancelled&type=")) == 2
    assert all_pages(client, RUNS + "?type=batch") == [str(cancelled.id)]
    assert all_pages(client, RUNS + f"?type={waiting.name}") == [str(waiting.id)]
    assert all_pages(client, RUNS + "?type=%00") == []


@pytest.mark.parametrize("query", ["status=done", "page_size=0", "page_size=x", "cursor=1.2"])
def test_a_bad_parameter_is_named(ann, client_of, query):
    reply = client_of(ann).get(f"{RUNS}?{query}")
    assert reply.status_code == 400
    assert reply.json()["detail"].startswith(query.split("=")[0])


def test_children_come_in_order_without_callbacks(ann, client_of):
    run = chain([noop()] * 5).then(noop()).dispatch(owner=ann)
    listed = all_pages(client_of(ann), url(run, "children") + "?page_size=2")
    assert listed == [str(child.id) for child in run.children]


def test_cancel_says_whether_the_run_has_stopped(ann, client_of):
    client, waiting = client_of(ann), noop().dispatch(owner=ann)
    for _ in range(2):
        reply = client.post(url(waiting, "cancel"))
        assert (reply.status_code, reply.json()["status"]) == (200, "cancelled")
    running = Watch.objects.start("Import", owner=ann)
    with reporting(running.id):
        assert client.post(url(running, "cancel")).status_code == 202
    assert client.post(url(noop().dispatch_sync(owner=ann), "cancel")).status_code == 409
    assert client.get(url(waiting, "cancel")).status_code == 405


def test_watching_does_not_grant_cancelling(ann, staff, client_of):
    run = chain([noop()]).dispatch(owner=ann)
    fixed = noop().dispatch(owner=ann, cancellable=False)
    for user, target in [(ann, run.children[0]), (ann, fixed), (staff("view"), run)]:
        assert client_of(user).get(url(target)).status_code == 200
        assert client_of(user).post(url(target, "cancel")).status_code == 403
    assert client_of(staff("cancel")).post(url(fixed, "cancel")).status_code == 200


def test_a_permission_counts_only_for_staff(ann, staff, client_of):
    former = staff("view")
    User.objects.filter(pk=former.pk).update(is_staff=False)
    assert client_of(former).get(url(noop().dispatch(owner=ann))).status_code == 404


def test_retry_is_for_staff(ann, staff, client_of, drain):
    run, operator = flaky("x").dispatch(owner=ann), client_of(staff("retry"))
    assert operator.post(url(run, "retry")).status_code == 409
    drain()
    assert client_of(ann).post(url(run, "retry")).status_code == 403
    assert operator.post(url(run, "retry")).status_code == 202
    drain()
    assert run.refresh().status == "succeeded"


def test_a_session_needs_its_csrf_token(ann, client_of):
    run, client = noop().dispatch(owner=ann), client_of(ann, enforce_csrf_checks=True)
    assert client.post(url(run, "cancel")).status_code == 403
    client.cookies["csrftoken"] = secret = "a" * 32
    assert client.post(url(run, "cancel"), {"csrfmiddlewaretoken": secret}).status_code == 200


def test_a_token_gives_an_owners_rights_to_one_run(client_of):
    run, other = chain([noop()]).dispatch(), noop().dispatch()
    client = client_of(None, headers={"Jobflow-Token": make_token(run.id)})
    assert client.get(url(run.children[0])).status_code == 200
    assert client.get(url(other)).status_code == 404
    assert client.post(url(run.children[0], "cancel")).status_code == 403
    assert client.post(url(run, "cancel")).status_code == 200
    assert client.post(url(run, "retry")).status_code == 403
    for token in ("", "x", "é:é:é", make_token(run.id)[:-1]):
        assert client_of(None).get(url(run), {"token": token}).json()["error"] == "not_found"


def test_a_token_lasts_a_day(client_of):
    run, client = noop().dispatch(), client_of(None)
    with time_machine.travel(timezone.now() - timedelta(hours=23)):
        recent = make_token(run.id)
    with time_machine.travel(timezone.now() - timedelta(hours=25)):
        old = make_token(run.id)
    assert client.get(url(run), {"token": recent}).status_code == 200
    reply = client.get(url(run), {"token": old})
    assert (reply.status_code, reply.json()["error"]) == (404, "token_expired")


def test_no_token_opens_a_run_that_has_or_had_an_owner(ann, staff, client_of):
    run = noop().dispatch(owner=ann)
    client = client_of(None, headers={"Jobflow-Token": make_token(run.id)})
    assert client.get(url(run)).status_code == 404
    ann.delete()
    assert client.get(url(run)).status_code == 404
    assert client_of(staff("view")).get(url(run)).status_code == 200


def test_accepted_points_at_a_url_that_its_caller_can_read(ann, client_of):
    for owner in (ann, None):
        reply = accepted(noop().dispatch(owner=owner))
        assert reply.status_code == 202
        assert (b"token" in reply.content) == (owner is None)
        assert client_of(owner).get(reply["Location"]).json()["status"] == "waiting"


class Colleagues(AccessPolicy):
    def can_view(self, viewer, node, root):
        return viewer.user is not None


def test_the_policy_can_be_replaced(ann, bob, client_of, settings):
    settings.JOBFLOW = {"ACCESS_POLICY": f"{__name__}.Colleagues"}
    run = noop().dispatch(owner=ann)
    assert client_of(bob).get(url(run)).status_code == 200
    assert client_of(bob).post(url(run, "cancel")).status_code == 403
