import json
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from django_jobflow import batch, chain
from tests.app.jobs import boom, flaky, noop, note, written
from tests.settings import INSTALLED_APPS

LAYER = {
    "LOGGING": {
        "version": 1,
        "handlers": {"console": {"class": "logging.StreamHandler"}},
        "loggers": {"django.channels": {"handlers": ["console"], "level": "INFO"}},
    },
    "ASGI_APPLICATION": "tests.worker.jobs.asgi_application",
    "CHANNEL_LAYERS": {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}},
}


def jobflow(*args):
    call_command("jobflow", *map(str, args), stdout=(out := StringIO()))
    return out.getvalue()


def test_runjobs_runs_what_is_due_and_what_that_releases(processes):
    run = chain([note("a"), batch([note("b"), note("c")])]).then(note("d")).dispatch()
    later = noop().delay_for(3600).dispatch()
    command = processes.manage("runjobs")
    assert command.wait() == 0
    assert "4 succeeded" in command.output()
    assert (run.refresh().status, later.refresh().status) == ("succeeded", "waiting")


def test_runjobs_exits_with_1_if_a_job_failed_for_good(processes):
    flaky("again").using(max_retries=1, backoff=0).dispatch()
    assert processes.manage("runjobs").wait() == 0
    boom().dispatch()
    command = processes.manage("jobflow", "run", "--json")
    assert command.wait() == 1
    assert '"failed": 1' in command.output()


def test_runjobs_works_inside_a_test_transaction(db):
    note("a").dispatch()
    call_command("runjobs", stdout=(out := StringIO()))
    assert (written(), out.getvalue()[:17]) == (["a"], "Jobs: 1 succeeded")


def test_show_prints_the_tree_with_text_kept_harmless(drain):
    work = chain([note("a"), batch([boom("bad\x1b[2J\nline")], name="Inner"), noop()])
    run = work.catch(noop()).dispatch()
    drain()
    lines = jobflow("show", run.id).splitlines()
    assert [line.split(" [")[0] for line in lines[:6]] == [
        "chain",
        "├─ tests.app.jobs.note",
        "├─ batch Inner",
        "│  └─ tests.app.jobs.boom",
        "├─ tests.app.jobs.noop",
        "└─ catch: tests.app.jobs.noop",
    ]
    assert lines[3].endswith("ValueError: bad\\x1b[2J\\nline")
    assert "\x1b" not in "".join(lines)
    tree = json.loads(jobflow("show", run.id, "--json"))
    assert [step["status"] for step in tree["children"]] == ["succeeded", "failed", "skipped"]


def test_cancel_retry_status_and_prune(drain):
    run = noop().on_queue("mail").dispatch()
    queues = json.loads(jobflow("--json", "status"))["queues"]
    queue = next(queue for queue in queues if queue["ready"])
    assert (queue["name"], queue["ready"], queue["workers"]) == ("mail", 1, 0)
    assert "no worker serves it" in jobflow("status")
    assert "is cancelled" in jobflow("cancel", run.id)
    assert json.loads(jobflow("retry", run.id, "--json"))["status"] == "waiting"
    drain()
    assert "Deleted 0 runs" in jobflow("prune", "--older-than", "7 days")
    assert "Deleted 1 runs" in jobflow("prune", "--older-than", "0")


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["show", "nonsense"], "No run has the id 'nonsense'"),
        (["prune", "--older-than", "7"], "with a unit"),
        (["worker", "--processes", "0"], "above zero"),
        (["health"], "No worker on"),
    ],
)
def test_mistakes_get_one_clear_line(db, args, message):
    with pytest.raises(CommandError, match=message):
        jobflow(*args)


def test_a_worker_started_before_migrate_says_so(processes, tmp_path):
    database = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(tmp_path / "empty.sqlite3")}
    command = processes.manage("runworker", settings={"DATABASES": {"default": database}})
    assert command.wait() == 1
    assert command.output().splitlines() == [
        "CommandError: jobflow's tables do not exist yet. Run `manage.py migrate`."
    ]


@pytest.mark.parametrize("channels_first", [False, True])
def test_both_workers_stay_reachable_beside_channels(processes, channels_first):
    ours = [app for app in INSTALLED_APPS if app != "channels"]
    apps = ["channels", *ours] if channels_first else [*ours, "channels"]
    settings = {"INSTALLED_APPS": apps, **LAYER}
    processes.manage("jobflow", "worker", "--processes", 1, settings=settings).wait_for_output(
        "is ready"
    )
    processes.manage("runworker", "thumbnails", settings=settings).wait_for_output(
        "Running worker for channels"
    )
    check = processes.manage("check", settings=settings)
    check.wait()
    assert ("hidden by the one in 'channels'" in check.output()) == channels_first
