import sys
from datetime import timedelta
from uuid import uuid4

import pytest
from asgiref.sync import async_to_sync
from django.db import transaction
from django.tasks import signals
from django.tasks.exceptions import InvalidTask, TaskResultDoesNotExist
from django.utils import timezone

from django_jobflow import Terminated, UnknownJob, WorkerLost, watch
from django_jobflow.backend import JobflowBackend
from django_jobflow.models import Node
from tests.app.jobs import noop, written
from tests.features import tasks

pytestmark = pytest.mark.usefixtures("db", "task_settings")


def test_a_result_goes_from_ready_to_successful(drain):
    result = tasks.note.enqueue("hello")
    assert (result.status, result.attempts, result.started_at) == ("READY", 0, None)
    assert tasks.note.get_result(result.id) == result
    drain()
    result.refresh()
    assert (result.status, result.return_value, result.errors) == ("SUCCESSFUL", "hello", [])
    assert result.attempts == 1
    assert result.enqueued_at <= result.started_at == result.last_attempted_at <= result.finished_at
    assert watch(result.id).name == "tests.features.tasks.note"


def test_values_make_a_round_trip_through_json(drain):
    result = tasks.echo.enqueue((1, 2), b"bytes", {3: "\0"}, task=None)
    drain()
    result.refresh()
    assert result.return_value == [[[1, 2], "bytes", {"3": "\0"}], {"task": None}]
    assert [result.args, result.kwargs] == result.return_value


def test_an_argument_that_is_not_json_is_refused():
    with pytest.raises(TypeError, match="datetime"):
        tasks.echo.enqueue(timezone.now())
    assert not Node.objects.exists()


def test_an_async_task_is_enqueued_run_and_read(drain):
    result = async_to_sync(tasks.add.aenqueue)(1, b=2)
    drain()
    assert async_to_sync(tasks.add.aget_result)(result.id).return_value == 3


def test_a_failure_keeps_its_exception_class_and_traceback(drain):
    result = tasks.decline.enqueue()
    drain()
    result.refresh()
    [error] = result.errors
    assert (result.status, error.exception_class) == ("FAILED", tasks.Declined)
    assert 'raise Declined("no credit")' in error.traceback


def test_a_cancelled_task_has_failed_with_the_reason():
    result = tasks.note.enqueue("never")
    watch(result.id).cancel()
    result.refresh()
    assert (result.status, result.attempts) == ("FAILED", 0)
    assert [error.exception_class for error in result.errors] == [Terminated]


def test_priority_and_deferral_order_the_work(drain):
    later = timezone.now() + timedelta(hours=1)
    tasks.note.using(run_after=later, priority=100).enqueue("deferred")
    tasks.note.using(priority=-100).enqueue("low")
    tasks.note.enqueue("usual")
    tasks.note.using(priority=5.0).enqueue("high")
    drain(through_delays=False)
    assert written() == ["high", "usual", "low"]
    drain()
    assert written()[3:] == ["deferred"]


@pytest.mark.parametrize("use_tz", [True, False])
def test_a_stored_result_has_the_task_as_it_was_used(settings, use_tz):
    settings.USE_TZ = use_tz
    later = timezone.now() + timedelta(days=1)
    for task in (
        tasks.note.using(run_after=later, priority=7, queue_name="mail"),
        tasks.note.using(backend="other"),
    ):
        found = task.get_result(task.enqueue("x").id)
        assert (found.task, found.backend) == (task, task.backend)


@pytest.mark.parametrize("delay", [None, timedelta(hours=1)])
def test_the_context_describes_the_running_task(drain, delay):
    result = tasks.describe.using(priority=3, run_after=delay and timezone.now() + delay).enqueue()
    drain()
    result.refresh()
    assert result.return_value == {
        "id": result.id,
        "status": "RUNNING",
        "attempt": 1,
        "errors": 0,
        "enqueued_at": result.enqueued_at.isoformat(),
        "priority": 3,
    }


def test_a_task_can_report_progress(drain):
    result = tasks.report.enqueue()
    drain()
    assert watch(result.id).message == "counting"


def test_only_the_id_of_a_task_has_a_result():
    for result_id in (str(uuid4()), "123", "", None, str(noop().dispatch().id)):
        with pytest.raises(TaskResultDoesNotExist):
            tasks.note.get_result(result_id)


def test_a_rollback_leaves_no_task():
    with transaction.atomic():
        tasks.note.enqueue("x")
        transaction.set_rollback(True)
    assert not Node.objects.exists()


@pytest.fixture
def heard(listen):
    heard = []

    def receiver(signal, sender, task_result):
        assert sender is JobflowBackend
        heard.append((names[signal], task_result.status, task_result.attempts, sys.exc_info()[0]))

    names = {getattr(signals, f"task_{n}"): n for n in ("enqueued", "started", "finished")}
    for signal in names:
        listen(signal, receiver)
    return heard


@pytest.mark.parametrize(
    ("task", "args", "status", "raised"),
    [
        (tasks.note, ["x"], "SUCCESSFUL", type(None)),
        (tasks.decline, [], "FAILED", tasks.Declined),
        (tasks.unstorable, ["object"], "FAILED", TypeError),
        (tasks.unstorable, ["nan"], "FAILED", ValueError),
    ],
)
def test_signals_follow_a_task(drain, heard, task, args, status, raised):
    result = task.enqueue(*args)
    drain()
    result.refresh()
    assert [each[:3] for each in heard] == [
        ("enqueued", "READY", 0),
        ("started", "RUNNING", 1),
        ("finished", result.status, 1),
    ]
    assert result.status == status
    assert issubclass(heard[-1][3] or type(None), raised)


def test_a_snooze_is_not_announced_as_the_end(drain, heard):
    tasks.snooze_once.enqueue()
    drain()
    assert [each[0] for each in heard] == ["enqueued", "started", "started", "finished"]


def test_a_receiver_that_raises_does_not_fail_the_task(drain, listen):
    for signal in (signals.task_started, signals.task_finished):
        listen(signal, lambda **kwargs: 1 / 0)
    result = tasks.note.enqueue("x")
    drain()
    assert watch(result.id).status == "succeeded"


def test_a_task_that_no_worker_could_find_is_refused():
    with pytest.raises(InvalidTask, match=r"'tests\.features\.tasks\.plain' is not a task"):
        tasks.renamed.enqueue()


@pytest.mark.parametrize(
    "path", ["tests.features.tasks.plain", "tests.features.tasks.Declined", "no.such.task", "x"]
)
def test_a_stored_path_resolves_only_to_a_task(drain, settings, path):
    settings.JOBFLOW = {"UNKNOWN_JOB_WAIT": 0}
    result = tasks.echo.enqueue()
    Node.objects.update(name=path)
    drain()
    error = watch(result.id).error
    assert (error.type, written()) == (UnknownJob.__name__, [])
    assert repr(path) in error.message


def test_the_name_of_an_ordinary_job_is_never_imported(drain, settings, tmp_path, monkeypatch):
    settings.JOBFLOW = {"UNKNOWN_JOB_WAIT": 0}
    (tmp_path / "bystander.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    run = noop().dispatch()
    Node.objects.update(name="bystander.work")
    drain()
    assert run.refresh().status == "failed"
    assert "bystander" not in sys.modules


def test_a_worker_imports_a_task_and_recovers_it_from_a_crash(processes, task_settings):
    result = tasks.die_once.enqueue()
    processes.worker(settings=task_settings)
    watch(result.id).wait(60)
    result.refresh()
    assert (result.return_value, result.attempts) == ("survived", 2)
    assert [error.exception_class for error in result.errors] == [WorkerLost]
