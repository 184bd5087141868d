import re

import pytest
from django.contrib.auth.models import User
from django.tasks import Task

from django_jobflow import batch, chain, current, from_task, job, reporting, watch
from django_jobflow.engine import queues
from django_jobflow.models import Node, Watch
from tests.admin.jobs import Hooked, Stubborn, expand, log_in
from tests.admin.visitor import BASE, address
from tests.app.jobs import Undoable, boom, echo, noop, note

MARKUP = "<img src=x onerror=alert(1)>"


def test_a_failed_pipeline_leads_with_the_error_and_draws_every_step(root, drain):
    inner = chain([note("a"), boom("no seats"), note("c")], name="Cloud")
    run = batch([note("mail"), inner], name="Onboarding").catch(note("alert")).dispatch()
    drain()

    page = root.open(run)

    mail, cloud = run.children
    first, failed, skipped = cloud.children
    assert page.boxes == [r.id for r in (run, mail, cloud, first, failed, skipped, *run.callbacks)]
    assert "boom failed ValueError : no seats" in page.text
    assert re.fullmatch("boom failed · .* ValueError", page.box(failed))
    assert page.box(skipped) == "note skipped"
    assert "1 failed 2 succeeded 1 skipped" in page.text
    assert page.find(r'class="jf-role">(\w+)') == ["catch"]
    assert page.find(r'<ol class="(jf-\w+)"') == ["jf-members", "jf-steps"]


def test_the_timeline_sets_waiting_against_running(root, drain):
    run = chain([noop()]).dispatch()
    drain()
    start = 1_700_000_000_000_000
    Node.objects.update(due_at=start, started_at=start + 30_000_000, finished_at=start + 40_000_000)

    page = root.open(run)

    assert page.find(r'class="jf-queued" (x=\S+ width=\S+)') == ['x="0.00%" width="75.00%"'] * 2
    assert page.find(r"<rect (x=\S+ width=\S+)") == ['x="75.00%" width="25.00%"'] * 2
    assert "noop 30 s 10 s" in page.text


def test_a_job_shows_each_failed_try_and_the_way_up(root, drain):
    owner = User.objects.create_user("ada")
    step = boom("again").using(max_retries=24, backoff=0)
    run = chain([batch([step], name="Inner")], name="Outer").dispatch(owner=owner)
    drain()

    page = root.open(run.children[0].children[0])

    assert page.text.count("Traceback (most recent call last)") == 20
    assert "Try 25" in page.text
    assert root.open(page.link("Earlier tries")).find(r"Try (\d+)") == list("54321")
    assert (page.link("Outer"), page.link("Inner")) == (address(run), address(run.children[0]))
    assert "Owner ada" in page.text
    assert f"Worker {Node.objects.get(kind='job').worker}" in page.text
    assert len(root.open(run).find("Earlier try")) == 24


def test_a_waiting_job_says_why(root):
    page = root.open(noop().on_queue("mail").dispatch())
    assert "Waiting for a worker: none serves the queue “mail”." in page.text


def test_a_pipeline_at_a_standstill_says_which_step_waits_and_why(root, drain):
    run = chain([noop(), note("x").on_queue("mail")]).dispatch()
    queues.pause("mail")
    drain()
    assert "note is waiting for the paused queue “mail” to be resumed." in root.open(run).text


def test_secrets_are_masked(root, drain):
    run = log_in(
        "ada", "arg-secret", {"depth": [{"Token": "deep-secret", "n": "shown"}]}
    ).dispatch()
    drain()

    page = root.open(run)

    assert "-secret" not in page.html
    for shown in ('user "ada"', '"n": "shown"', "attempt 7", "shown-result", "Last seen"):
        assert shown in page.text
    assert root.client.get(f"{BASE}job/?args__contains=arg-s").status_code == 400


def sign_in(user, password, *more, token=None):
    pass


def test_a_secret_given_to_a_task_by_position_is_masked(root, settings, monkeypatch):
    backend = {"BACKEND": "django_jobflow.backend.JobflowBackend"}
    settings.TASKS = {"default": backend}
    task = Task(func=sign_in, priority=0, backend="default", queue_name="default", run_after=None)
    monkeypatch.setitem(globals(), "sign_in", task)
    run = from_task(task, "ada", "arg-secret", "extra", token="named-secret").dispatch()

    page = root.open(run)
    assert "-secret" not in page.html
    assert re.search(r'user "ada" password \*+ more "extra" token \*+', page.text)

    Node.objects.update(name="tests.gone.sign_in")
    assert "-secret" not in root.open(run).html


def test_a_huge_argument_is_not_sent(root):
    page = root.open(log_in("ada", "x", {"rows": ["y" * 1_000_000]}).dispatch())
    assert 'user "ada"' in page.text
    assert "Too large to show" in page.text
    assert len(page.html) < 50_000


@job
def report(done: str, total: int, text: str) -> None:
    current().watcher.progress(float(done), total, text)
    current().watcher.set_meta(**{text: text})
    raise ValueError(text)


@pytest.mark.parametrize(
    ("done", "total", "percent"),
    [("0", 0, None), ("12", 10, "100"), ("nan", 10, None), ("1", 4, "25")],
)
def test_job_text_stays_text_and_the_bar_is_sensible(root, drain, done, total, percent):
    owner = User.objects.create_user(MARKUP)
    run = chain([report(done, total, MARKUP)], name=MARKUP).dispatch(owner=owner)
    drain()
    (step,) = run.children

    pages = [root.open(run), root.open(step), root.open(run, "retry"), root.do("retry", run)]
    pages += map(root.open, ("pipeline/", "job/", f"job/?parent={run.id}", f"job/?error={MARKUP}"))

    for page in pages:
        assert MARKUP not in page.html
        assert "&lt;img src=x" in page.html
        for width in page.find(r'<rect [^>]*width="([^"]*)%"'):
            assert 0 <= float(width) <= 100
    assert pages[1].find(r'aria-valuenow="(\d+)"') == ([percent] if percent else [])


def test_numbers_in_drawings_ignore_the_language(root, drain, settings):
    settings.LANGUAGE_CODE, settings.USE_THOUSAND_SEPARATOR = "de", True
    run = batch([noop(), noop(), boom()]).dispatch()
    drain()

    for page in root.open(run), root.open("overview/"):
        sizes = page.find(r'<rect [^>]*?(?:width|height)="([^"]*)"')
        assert sizes
        assert not [size for size in sizes if "," in size]


def test_a_job_whose_class_is_gone_can_be_read_and_cancelled(root):
    run = echo("kept").dispatch()
    Node.objects.update(name="old.jobs.Removed")

    assert "No declared job is named 'old.jobs.Removed'" in root.open(run).text
    assert 'value "kept"' in root.open(run).text
    assert root.open("job/?type=old.jobs.Removed").rows == [run.id]
    root.do("cancel", run)
    assert run.refresh().status == "cancelled"


def test_a_hook_is_labelled_and_shows_its_jobs_arguments(root, drain):
    run = Hooked("why").dispatch()
    drain()
    (hook,) = run.callbacks

    assert root.open(run).box(hook).startswith("Hooked.failed() succeeded")
    assert 'text "why"' in root.open(hook).text
    assert root.open(hook).link("another job") == address(run)


def test_returned_work_is_drawn_inside_its_job(root, drain):
    run = expand().dispatch()
    drain(through_delays=False)
    (returned,) = watch(run.id).children

    assert root.open(run).boxes == [run.id, returned.id, *(r.id for r in returned.children)]
    assert root.open("pipeline/").rows == [returned.id]
    assert root.open("job/?status=running").rows == [run.id]


def test_the_diagram_shows_what_was_undone_and_a_stuck_undo(root, drain):
    steps = [Undoable("first"), Stubborn(), Undoable("third"), boom()]
    run = chain(steps, name="Order").undo_on_failure().dispatch()
    drain()
    first, _, third, _ = run.children

    page = root.open(run)
    assert page.box(third).startswith("Undoable undone")
    assert page.box(first).startswith("Undoable succeeded")
    assert page.box(run.callbacks[0]).startswith("Undo Order stuck")
    assert "The undo is stuck" in page.text
    assert "Stubborn.compensate() failed Fail : The refund was refused" in page.text
    assert "the undo is stuck" in root.open("pipeline/").text
    confirmation = root.open(run, "retry").text
    assert "This resumes the undo that is stuck" in confirmation
    assert "2 jobs will run: Stubborn.compensate() failed" in confirmation

    note("refund allowed").dispatch_sync()
    root.do("retry", run)
    drain()

    page = root.open(run)
    assert "stuck" not in page.text
    assert "1 failed 3 undone" in page.text
    assert "4 jobs will run" in root.open(run, "retry").text


def test_a_watch_from_outside_the_queue_is_listed_and_shown(root):
    run = Watch.objects.start("Import")
    assert root.open(run).offers == ["cancel"]
    with reporting(run.id) as watcher:
        watcher.progress(3, 3, "Read 3 files")

    assert root.open("watch/").rows == [run.id]
    assert "Read 3 files" in root.open(run).text
    assert root.open(run).offers == ["delete"]


@pytest.mark.parametrize("object_id", ["nonsense", "00000000-0000-0000-0000-000000000000"])
def test_an_unknown_run_leads_back_to_the_list(root, object_id):
    assert "No run has the id" in root.open(f"job/{object_id}/change/").text
    assert "No run has the id" in root.post(f"job/{object_id}/retry/").text
