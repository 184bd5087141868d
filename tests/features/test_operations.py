import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from django_jobflow.models import Node, Worker
from django_jobflow.running.inline import inline
from tests.app.jobs import noop

DAY = 86_400
pytestmark = pytest.mark.usefixtures("db")


def jobflow(*args):
    call_command("jobflow", *args, "--json", stdout=(out := StringIO()))
    return json.loads(out.getvalue())


def test_health_follows_the_life_of_a_worker(processes):
    with pytest.raises(CommandError, match="No worker"):
        jobflow("health")
    worker = processes.worker()
    assert processes.manage("jobflow", "health").wait() == 0
    worker.stop()
    assert processes.manage("jobflow", "health").wait() == 1


def test_health_needs_a_fresh_heartbeat_on_this_host(clock):
    with inline():
        with pytest.raises(CommandError, match="No worker on any host"):
            jobflow("health", "--any-host")
        Worker.objects.update(serves_queues=True)
        assert jobflow("health")["healthy"]
        Worker.objects.update(host="another")
        assert jobflow("health", "--any-host")["healthy"]
        with pytest.raises(CommandError, match="No worker"):
            jobflow("health")
        clock.advance(21)
        with pytest.raises(CommandError, match="No worker on any host"):
            jobflow("health", "--any-host")


def test_the_commands_pause_and_resume_a_queue(drain):
    run = noop().dispatch()
    jobflow("pause", "default")
    assert drain() == []
    assert [queue["name"] for queue in jobflow("status")["queues"] if queue["paused"]] == [
        "default"
    ]
    jobflow("resume", "default")
    drain()
    assert run.refresh().status == "succeeded"


def test_prune_goes_by_its_option_and_otherwise_by_keep_for(clock, settings):
    noop().dispatch_sync()
    clock.advance(8 * DAY)
    assert jobflow("prune")["deleted"] == 0
    settings.JOBFLOW = {"KEEP_FOR": 7 * DAY}
    assert jobflow("prune", "--older-than", "9d")["deleted"] == 0
    assert (jobflow("prune")["deleted"], Node.objects.count()) == (1, 0)
