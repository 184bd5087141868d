"""The overview, the workers and the schedules."""

from uuid import uuid4

import pytest
from django.contrib.admin.models import LogEntry

from django_jobflow import db, dispatch_many, schedule
from django_jobflow.definition import schedule as declarations
from django_jobflow.models import Claim, Node, PausedQueue, Schedule, Tally, Ticket, Worker
from tests.admin.visitor import BASE, words
from tests.app.jobs import boom, noop, note, refuse, written

MINUTE = 60_000_000
UNSERVED = "Jobs are waiting in “mail”, and no worker serves that queue."


def add_worker(silent_for=0, **fields):
    now = db.now()
    fields = {"host": "web-1", "pid": 41, "lease": 20, "started_at": now, **fields}
    return Worker.objects.create(id=uuid4(), beat_at=now - silent_for, **fields)


def claim(worker, run):
    Ticket.objects.filter(pk=run.id).delete()
    Claim.objects.create(id=uuid4(), worker_id=worker.id, jobs=db.key(run.id))


def row(page, queue):
    return words(page.find(rf'<tr id="jf-queue-{queue}">(.*?)</tr>')[0])


def test_the_overview_counts_each_queue(root, drain):
    boom().on_queue("mail").dispatch()
    drain()
    dispatch_many(noop().on_queue("mail") for _ in range(4))
    Ticket.objects.update(due_at=db.now() - 180 * MINUTE)
    dispatch_many(noop().on_queue("mail").delay_for(600) for _ in range(3))
    worker = add_worker(queues="mail,sms")
    for _ in range(2):
        claim(worker, noop().on_queue("mail").dispatch())
    Tally.objects.create(at=db.now(), queue="mail", succeeded=1200)

    page = root.open("overview/")

    assert row(page, "mail").startswith("mail 4 3 h")
    assert row(page, "mail").endswith(" 3 2 1,200 1 1 Pause")
    assert UNSERVED not in page.text


@pytest.mark.parametrize(
    "worker", [{"queues": "sms"}, {"silent_for": MINUTE}, {"serves_queues": False}]
)
def test_the_overview_warns_when_no_worker_serves_waiting_jobs(root, worker):
    add_worker(**worker)
    noop().on_queue("mail").delay_for(600).dispatch()
    assert UNSERVED not in root.open("overview/").text

    Ticket.objects.update(due_at=db.now())  # With no worker, nothing moves it to its queue.
    assert UNSERVED in root.open("overview/").text


def test_failures_are_charted_and_grouped_by_job_and_error(root, drain):
    runs = [boom().dispatch(), boom().dispatch(), refuse("no").dispatch()]
    drain()
    Node.objects.filter(pk=runs[2].id).update(failed_at=db.now() - 120 * MINUTE)
    for age, count in (0, 5), (5, 7), (200, 100), (2_000, 9_000):
        Tally.objects.create(at=db.now() - age * MINUTE, queue="default", succeeded=count)

    page = root.open("overview/")

    assert "Last hour 12 succeeded 2 failed" in page.text
    assert "Last day 112 succeeded 3 failed" in page.text
    assert "tests.app.jobs.boom ValueError 2" in page.text
    assert "tests.app.jobs.refuse Fail 1 2 h ago" in page.text
    assert root.open(page.link("tests.app.jobs.boom")).rows == [runs[1].id, runs[0].id]


def test_a_queue_is_paused_and_resumed_by_those_who_may(staff, drain):
    note("sent").on_queue("mail").dispatch()
    viewer, operator = staff("view_node"), staff("view_node", "pause_queue")
    act = f"{BASE}overview/act/"

    assert "Pause" not in viewer.open("overview/").text
    assert viewer.client.post(act, {"verb": "pause", "name": "mail"}).status_code == 403
    assert operator.client.get(act, {"verb": "pause", "name": "mail"}).status_code == 405
    assert (
        "queue"
        in operator.post("overview/act/", verb="pause", name="").find('"error">(.*?)<')[0].lower()
    )
    assert not PausedQueue.objects.exists()

    assert "mail paused" in row(operator.post("overview/act/", verb="pause", name="mail"), "mail")
    assert drain() == []
    operator.post("overview/act/", verb="resume", name="mail")
    drain()

    assert written() == ["sent"]
    assert LogEntry.objects.count() == 2
    assert "mail" in operator.open("/admin/").text


def test_workers_show_their_queues_heartbeat_and_jobs(root, staff):
    assert "No worker is running" in root.open("worker/").text
    claim(add_worker(queues="mail,sms"), note("x").dispatch())
    add_worker(host="web-2", silent_for=5 * MINUTE)
    add_worker(host="a-shell", serves_queues=False)

    text = root.open("worker/").text

    assert "web-1:41 mail, sms 1 × 1" in text  # noqa: RUF001
    assert "note web-2:41 all" in text
    assert "not responding 5 min ago" in text
    assert "a-shell" not in text
    assert "1 job web-2" in staff("view_worker").open("worker/").text


@pytest.fixture
def nightly(monkeypatch):
    monkeypatch.setattr(declarations, "_declared", {})
    schedule("nightly/report", note("reported"), cron="0 6 * * *")
    return "nightly/report"


def test_a_schedule_shows_its_last_and_next_run_and_runs_now(root, drain, nightly):
    assert "06:00:00 (in " in root.open("schedule/").text
    assert "never" in root.open("schedule/").text

    assert root.post("schedule/act/", verb="run", name=nightly).offers == ["cancel"]
    assert "Run now" not in root.open("schedule/").text
    assert "is unfinished" in root.post("schedule/act/", verb="run", name=nightly).text
    drain()

    assert written() == ["reported"]
    assert 'Result "reported"' in root.open(root.open("schedule/").link("succeeded")).text
    assert "No schedule named" in root.post("schedule/act/", verb="run", name="other").text
    Schedule.objects.update(next_at=db.now() - 5 * MINUTE)
    assert "Overdue" in root.open("schedule/").text


def test_pausing_and_running_a_schedule_each_need_a_permission(staff, nightly):
    pauser, runner = (staff("view_schedule", f"{verb}_schedule") for verb in ("pause", "run_now"))
    act = f"{BASE}schedule/act/"

    assert pauser.client.post(act, {"verb": "run", "name": nightly}).status_code == 403
    assert runner.client.post(act, {"verb": "pause", "name": nightly}).status_code == 403
    assert "Run now" not in pauser.open("schedule/").text
    assert "paused Resume" in pauser.post("schedule/act/", verb="pause", name=nightly).text
    assert Schedule.objects.get().paused
    pauser.post("schedule/act/", verb="resume", name=nightly)
    assert not Schedule.objects.get().paused
    assert "Dispatched" in runner.post("schedule/act/", verb="run", name=nightly).text
    assert LogEntry.objects.count() == 3
