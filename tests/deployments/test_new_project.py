"""A project as `startproject` leaves it, on SQLite, driven from a developer's terminal."""

import contextlib
import os
import pty
import signal
import subprocess
import sys

import pytest

from tests.faults.observing import is_dead, only_on
from tests.processes import Process, wait_for

pytestmark = only_on("sqlite")

JOBS = """
import time
from django.contrib.auth.models import Group
from django.db import transaction
from django_jobflow import job

@job
def greet(number: int = 0, pause: float = 0) -> str:
    time.sleep(pause)
    with transaction.atomic():  # It reads and then writes, which SQLite is quick to refuse.
        Group.objects.create(name=f"{Group.objects.count()}")
    return "hello"
"""


class Project:
    def __init__(self, folder):
        self.folder, self.started = folder, []
        self.env = {k: v for k, v in os.environ.items() if k != "DJANGO_SETTINGS_MODULE"}
        self.env |= {"PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1", "TERM": "xterm"}
        self.command = [sys.executable, str(folder / "manage.py")]

    def run(self, *args):
        return subprocess.check_output([*self.command, *args], env=self.env, text=True).strip()

    def evaluate(self, expression):
        imports = "from django_jobflow import batch; from mysite.jobs import greet"
        return self.run("shell", "--no-imports", "-c", f"{imports}; print({expression})")

    def start(self, *args):
        self.started.append(Process([*self.command, *args], self.folder / "log", self.env))
        return self.started[-1]


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path)
    startproject = [sys.executable, "-m", "django", "startproject", "mysite", tmp_path]
    subprocess.run(startproject, env=project.env, check=True)
    with (tmp_path / "mysite/settings.py").open("a") as settings:
        settings.write('INSTALLED_APPS += ["django_jobflow", "mysite"]\n')
    (tmp_path / "mysite/jobs.py").write_text(JOBS)
    project.run("migrate")
    yield project
    for process in project.started:
        process.kill()
        print(process.output())


def test_a_worker_runs_jobs_that_write_and_stops_quietly_on_ctrl_c(project):
    worker = project.start("runworker")
    worker.wait_for_output("is ready")
    assert project.evaluate("batch(map(greet, range(200))).dispatch().wait(60).tries") == "200"
    worker.signal(signal.SIGINT, whole_tree=True)
    assert (worker.wait(), len(worker.output().splitlines())) == (0, 2)


def test_reload_picks_up_changed_code_and_leaves_no_process_behind(project):
    worker = project.start("runworker", "--reload", "--processes", "1")
    worker.wait_for_output("is ready")
    assert project.evaluate("greet().dispatch().wait(60).result") == "hello"
    before = worker.descendants()
    (project.folder / "mysite/jobs.py").write_text(JOBS.replace("hello", "changed"))
    wait_for(lambda: worker.output().count("is ready") == 2)
    assert project.evaluate("greet().dispatch().wait(60).result") == "changed"
    family = before + worker.descendants()
    worker.stop()
    wait_for(lambda: all(is_dead(process.pid) for process in family))


def test_runjobs_shows_its_progress_on_a_terminal(project):
    project.evaluate("batch([greet(), greet(pause=2)]).dispatch()")
    screen, terminal = pty.openpty()
    command = subprocess.Popen([*project.command, "runjobs"], env=project.env, stdout=terminal)
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as file, contextlib.suppress(OSError):
        while part := file.read(4096):  # Linux ends a terminal with an error.
            shown += part
    assert command.wait() == 0
    assert b"Running jobs: 1 succeeded" in shown
    assert b"Jobs: 2 succeeded" in shown.splitlines()[-1]
