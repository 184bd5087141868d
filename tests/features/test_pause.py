import pytest

from django_jobflow import DefinitionError, chain
from django_jobflow.engine.queues import pause, resume
from tests.app.jobs import noop, note, written

pytestmark = pytest.mark.usefixtures("db")


def test_a_paused_queue_keeps_its_jobs_and_the_others_run(drain):
    pause(" mail ")
    pause("mail")
    run = chain([note("first"), note("mail").on_queue("mail")]).dispatch()
    note("other case").on_queue("Mail").dispatch()
    drain()
    assert sorted(written()) == ["first", "other case"]
    assert run.children[1].waiting_for == "the paused queue “mail” to be resumed"
    assert (resume("mail "), resume("mail")) == (True, False)
    drain()
    assert run.refresh().status == "succeeded"


def test_dispatch_sync_ignores_a_pause():
    pause("default")
    assert noop().dispatch_sync().status == "succeeded"


@pytest.mark.parametrize("action", [pause, resume])
@pytest.mark.parametrize("name", ["", "a,b", "a\0", None])
def test_what_cannot_be_a_queue_is_refused(action, name):
    with pytest.raises(DefinitionError, match="queue is"):
        action(name)


def test_a_running_worker_obeys_pause_and_resume(processes):
    processes.worker()
    pause("mail")
    held = chain([noop(), noop().on_queue("mail")]).dispatch()
    held.children[0].wait(60)
    noop().dispatch().wait(60)
    assert held.children[1].status == "waiting"
    resume("mail")
    assert held.wait(60).status == "succeeded"
