"""What a project builds on the admin: its own site, its own actions, its own routers."""

import pytest
from django.contrib.auth.models import Permission

from django_jobflow import DefinitionError, chain, watch
from django_jobflow.admin import batch_action
from django_jobflow.models import Node, Pipeline
from tests.admin.visitor import Page
from tests.app.jobs import boom, noop
from tests.app.models import Entry

pytestmark = pytest.mark.urls("tests.admin.site")
LISTS = ("overview", "pipeline", "job", "watch", "worker", "schedule")


def select(visitor, action, *texts):
    keys = [Entry.objects.create(text=text).pk for text in texts]
    data = {"action": action, "_selected_action": keys}
    return Page(visitor.client.post("/ops/app/entry/", data, follow=True))


def test_links_stay_on_a_custom_site(root, drain):
    run = chain([boom()]).dispatch()
    drain()
    pages = [f"pipeline/{run.id}/{page}/" for page in ("change", "retry", "history")]

    for end in (*LISTS, *pages):
        page = root.open(f"/ops/django_jobflow/{end.removesuffix('/')}/")
        assert not page.find('"/admin/'), end
    assert "Overview" in root.open("/ops/").text


def test_batch_action_dispatches_the_selection_and_opens_its_page(root, drain, admin_user):
    Entry.objects.create(text="not selected")

    page = select(root, "read", "bad", "good")
    drain()

    run = watch(Pipeline.objects.get().id)
    assert page.response.redirect_chain[0][0] == f"/ops/django_jobflow/pipeline/{run.id}/change/"
    assert (run.name, run.node.owner_key) == ("Read selected entrys", str(admin_user.pk))
    assert sorted(run.result, key=str) == [None, "good"]


def test_batch_action_needs_the_change_permission_and_not_jobflows(staff):
    visitor = staff()
    granted = Permission.objects.filter(content_type__app_label="app")
    user = visitor.client.get("/ops/").context["user"]

    user.user_permissions.add(granted.get(codename="view_entry"))
    select(visitor, "read", "a")
    assert not Node.objects.exists()

    user.user_permissions.add(granted.get(codename="change_entry"))
    assert "Dispatched: Read selected" in select(visitor, "read", "a").text


def test_batch_action_reports_work_that_cannot_be_dispatched(root):
    assert "Nothing was dispatched" in select(root, "unstorable", "a").text
    assert not Node.objects.exists()


@pytest.mark.parametrize(("make", "fix"), [(noop(), "a job class"), (lambda x: x, "name=")])
def test_batch_action_refuses_what_it_cannot_call_or_name(make, fix):
    with pytest.raises(DefinitionError, match=fix):
        batch_action(make)


class Replica:
    def db_for_read(self, model, **hints):
        return (
            "a replica that must not be read" if model._meta.app_label == "django_jobflow" else None
        )


def test_no_page_reads_a_replica(root, drain, settings, admin_user):
    run = chain([boom()]).dispatch(owner=admin_user)
    drain()
    (job,) = run.children
    settings.DATABASE_ROUTERS = [Replica()]

    for name in LISTS:
        root.open(f"{name}/")
    assert root.open("job/?q=admin&status=failed").rows == [job.id]
    for page in ("change", "retry", "history"):
        root.open(job, page)
    assert "Retried" in root.do("retry", run).text


def test_pages_work_without_time_zone_support(root, drain, settings):
    settings.USE_TZ = False
    run = chain([noop(), noop().delay_for(7_300)]).dispatch()
    drain(through_delays=False)

    assert "due in 2 h" in root.open(run).text
    for name in LISTS:
        root.open(f"{name}/")
