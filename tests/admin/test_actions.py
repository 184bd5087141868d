import re

import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.auth.models import User
from django.test import Client

from django_jobflow import batch, chain, dispatch_many
from django_jobflow.models import Node
from tests.admin.jobs import read
from tests.admin.visitor import BASE, address
from tests.app.jobs import boom, flaky, noop, note, written
from tests.app.models import Entry

PERMISSIONS = {a: f"{a}_node" for a in ("retry", "run_now", "cancel", "force_stop", "delete")}


@pytest.fixture
def fitting(drain):
    """For each action, a run that it applies to."""
    failed = boom().dispatch()
    running = chain([noop(), noop().delay_for(600)]).dispatch()
    drain(through_delays=False)
    return dict.fromkeys(PERMISSIONS, running) | {"retry": failed, "delete": failed}


def test_retry_says_what_will_run_and_resumes_there(root, drain):
    steps = chain([note("one"), flaky("two"), note("three")])
    run = batch([steps], name="Outer").then(note("then")).finally_(note("finally")).dispatch()
    drain()
    second = run.children[0].children[1]

    text = root.open(root.open(second).link("Retry")).text
    assert "This resumes Outer , which stopped with it." in text
    assert "2 jobs will run: flaky failed ValueError note skipped" in text
    assert "1 job that succeeded will not run again." in text
    assert second.refresh().status == "failed"

    assert "Retried: flaky." in root.do("retry", second).text
    drain()

    assert written() == ["one", "two", "finally", "two", "three", "then", "finally"]
    assert run.refresh().status == "succeeded"
    assert re.search(r"admin.* Retried\.", root.open(second, "history").text)


@pytest.mark.parametrize("target", ["outer", "tolerant", "member"])
def test_retry_counts_the_jobs_that_really_run(root, drain, target):
    tolerant = batch([boom("a"), boom("b"), note("c")]).allow_failures()
    outer = chain([tolerant, flaky("d"), note("e")]).dispatch()
    drain()
    tolerant = outer.children[0]
    run = {"outer": outer, "tolerant": tolerant, "member": tolerant.children[0]}[target]

    (promised,) = root.open(run, "retry").find(r"(\d+) jobs? will run:")
    root.do("retry", run)

    assert int(promised) == len(drain())


def test_only_valid_actions_are_offered(root, drain, fitting):
    done = chain([noop()]).dispatch()
    calling = boom().catch(noop().delay_for(600)).dispatch()
    drain(through_delays=False)

    assert root.open(fitting["retry"]).offers == ["retry", "delete"]
    assert root.open(fitting["cancel"]).offers == ["run_now", "cancel", "force_stop"]
    assert root.open(noop().dispatch()).offers == ["cancel"]
    assert root.open(done).offers == ["delete"]
    assert root.open(done.children[0]).offers == []
    assert root.open(calling).offers == []
    assert "Yes," not in root.open(done, "retry").text
    assert "The run succeeded, so there is nothing to retry." in root.do("retry", done).text
    assert "The run has already ended." in root.do("cancel", done).text
    assert not LogEntry.objects.exists()


@pytest.mark.parametrize("action", PERMISSIONS)
def test_each_action_needs_its_own_permission_and_a_post(staff, fitting, action):
    run, needed = fitting[action], PERMISSIONS[action]
    where = address(run).split("/")[3] + "/"
    before = list(Node.objects.values_list("id", "version"))
    without = staff("view_node", *(name for name in PERMISSIONS.values() if name != needed))
    allowed = staff("view_node", needed)
    forger = Client(enforce_csrf_checks=True)
    forger.cookies = allowed.client.cookies

    assert action not in without.open(run).offers
    assert without.client.post(address(run, action)).status_code == 403
    without.do_many(action, [run], where, post="yes")
    assert forger.post(address(run, action)).status_code == 403
    assert allowed.open(run).offers == [action]
    assert "Yes," in allowed.open(run, action).text
    assert "Yes," in allowed.do_many(action, [run], where).text
    assert list(Node.objects.values_list("id", "version")) == before

    allowed.do(action, run)

    assert list(Node.objects.values_list("id", "version")) != before
    assert LogEntry.objects.get().object_id == str(run.id)


def test_pages_are_closed_without_the_view_permission(staff, client):
    run, visitor = noop().dispatch(), staff("cancel_node")
    lists = ["overview", "pipeline", "job", "watch", "worker", "schedule"]
    pages = [address(run, page) for page in ("change", "history", "cancel")]

    for url in [*(f"{BASE}{name}/" for name in lists), f"{BASE}job/?q={run.id}", *pages]:
        assert visitor.client.get(url).status_code == 403, url
        assert client.get(url).url.startswith("/admin/login/")


def test_rows_cannot_be_edited_by_hand(root):
    run = noop().dispatch()

    assert root.client.post(address(run), {"status": "succeeded"}).status_code == 405
    assert root.client.get(f"{BASE}job/add/").status_code == 403
    root.do_many("delete_selected", [run], post="yes")
    assert run.refresh().status == "waiting"


def test_a_batch_ends_whichever_way_its_members_leave(root, drain):
    entry = Entry.objects.create(text="gone")
    members = [read(entry), noop().using(expires_after=0.001).delay_for(1), noop(), noop()]
    run = batch(members).allow_failures().dispatch()
    entry.delete()
    removed = run.children[2]

    assert "Only a whole run can be deleted" in root.do("delete", removed).text
    assert "Only a whole run" in root.do_many("delete", [removed], post="yes").text
    assert "Cancel it first" in root.do("delete", run).text
    root.do("cancel", removed)
    drain()

    assert [each.status for each in run.children] == ["failed", "expired", "cancelled", "succeeded"]
    assert run.refresh().is_finished
    assert "1 failed 1 expired 1 succeeded 1 cancelled" in root.open(run).text


def test_an_action_on_many_does_what_it_can_and_says_what_it_left(root, drain):
    runs = [flaky("a").dispatch(), flaky("b").dispatch(), noop().dispatch()]
    drain()

    assert "nothing to retry" in root.do_many("retry", runs).text
    page = root.do_many("retry", runs, post="yes")

    assert "Retried: 2 runs." in page.text
    assert "1 run was left as it is. The run succeeded" in page.text
    assert [run.refresh().status for run in runs] == ["waiting", "waiting", "succeeded"]
    assert LogEntry.objects.count() == 2


def test_retrying_several_steps_of_one_pipeline_resumes_it_once(root, drain):
    run = chain([flaky("a"), note("b")]).dispatch()
    drain()

    page = root.do_many("retry", run.children, post="yes")

    assert "Retried: 2 runs." in page.text
    assert len(drain()) == 2


def test_select_all_acts_on_what_the_filter_matches_beyond_the_page(root):
    ids = dispatch_many(noop().on_queue("bulk") for _ in range(60))
    other = noop().dispatch()
    assert "Select all 60" in root.open("job/?queue=bulk").text

    page = root.post(
        "job/?queue=bulk", action="cancel", index=0, select_across=1, _selected_action=ids[0]
    )
    chosen = page.find(r'name="_selected_action" value="(.*?)"')
    root.post("job/?queue=bulk", action="cancel", post="yes", _selected_action=chosen)

    assert Node.objects.filter(status="cancelled").count() == 60
    assert other.refresh().status == "waiting"


@pytest.mark.parametrize("bulk", [False, True])
def test_deleting_a_user_keeps_their_runs_and_closes_them(root, bulk):
    user = User.objects.create_user("leaver")
    key, run = user.pk, chain([noop()]).dispatch(owner=user)

    if bulk:
        data = {"action": "delete_selected", "_selected_action": key, "post": "yes"}
        root.client.post("/admin/auth/user/", data)
    else:
        root.client.post(f"/admin/auth/user/{key}/delete/", {"post": "yes"})
    heir = Client()
    heir.force_login(User.objects.create_user("heir", pk=key))

    assert "Owner (deleted user)" in root.open(run).text
    assert root.open("pipeline/?q=heir").rows == []
    assert heir.get(f"/jobflow/runs/{run.id}/").status_code == 404
