import pytest
from django.tasks import signals

from django_jobflow import DefinitionError, chain, from_task
from tests.app.jobs import previous
from tests.features import tasks

pytestmark = pytest.mark.usefixtures("db", "task_settings")


def test_a_task_is_a_step_like_any_other():
    assert chain([from_task(tasks.add, 1, b=2), previous()]).dispatch_sync().result == 3


def test_a_task_keeps_a_queue_that_it_names_and_inherits_otherwise(drain):
    steps = [from_task(tasks.note, "a"), from_task(tasks.note.using(queue_name="mail"), "b")]
    run = chain(steps).on_queue("unlisted").with_priority(500).dispatch()
    drain()
    assert run.refresh().status == "succeeded"
    assert [step.node.queue for step in run.children] == ["unlisted", "mail"]


def test_a_task_takes_the_options_of_a_job(drain, listen):
    endings = []
    listen(signals.task_finished, lambda task_result, **_: endings.append(task_result.status))
    job = from_task(tasks.describe, failures=2).using(max_retries=2, unique=True)
    run = job.dispatch()
    assert from_task(tasks.describe, failures=2).using(unique=True).dispatch() == run
    drain()
    result = tasks.describe.get_result(run.id)
    assert (result.return_value["attempt"], result.return_value["errors"]) == (3, 2)
    assert (result.attempts, len(result.errors), endings) == (3, 2, ["SUCCESSFUL"])
    assert result.started_at < result.last_attempted_at


def test_a_keyword_argument_may_be_named_task():
    assert from_task(tasks.echo, task=1).dispatch_sync().result == [[], {"task": 1}]


def test_a_plain_function_is_refused():
    with pytest.raises(DefinitionError, match="with @task"):
        from_task(tasks.plain)
