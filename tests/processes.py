"""Real `manage.py` processes on the test database."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
from django.db import connection

ROOT = Path(__file__).parent.parent


def wait_for(condition, timeout=60):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Still false after {timeout} s: {condition}"
        time.sleep(0.02)
    return value


def environment(settings=None, env=None):
    """What a child needs in order to use this test's database, with `settings` on top."""
    keys = ("ENGINE", "NAME", "USER", "PASSWORD", "HOST", "PORT")
    database = {key: connection.settings_dict[key] for key in keys}
    return {
        **os.environ,
        "DJANGO_SETTINGS_MODULE": "tests.settings",
        "PYTHONUNBUFFERED": "1",
        "TEST_SETTINGS": json.dumps({"DATABASES": {"default": database}, **(settings or {})}),
        **(env or {}),
    }


class Process:
    def __init__(self, command, log, env):
        self.log = log
        with log.open("wb") as output:
            self.popen = subprocess.Popen(
                command, cwd=ROOT, env=env, stdout=output, stderr=subprocess.STDOUT
            )
        self.pid = self.popen.pid

    def output(self):
        return self.log.read_text(errors="replace")

    def wait_for_output(self, text):
        wait_for(lambda: text in self.output() or self.popen.poll() is not None)
        assert text in self.output(), self.output()

    def descendants(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            return psutil.Process(self.pid).children(recursive=True)
        return []

    def signal(self, number, whole_tree=False):
        children = self.descendants() if whole_tree else []
        self.popen.send_signal(number)
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                child.send_signal(number)

    def wait(self, timeout=60):
        return self.popen.wait(timeout)

    def stop(self):
        """Send SIGTERM, and return the exit status."""
        self.popen.terminate()
        return self.wait()

    def kill(self):
        if self.popen.poll() is None:
            self.signal(9, whole_tree=True)
            self.wait()


class Processes:
    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def python(self, *args, settings=None, env=None, prefix=()):
        log = self.folder / f"process-{len(self.started)}.log"
        command = [*prefix, sys.executable, *map(str, args)]
        self.started.append(Process(command, log, environment(settings, env)))
        return self.started[-1]

    def manage(self, *args, **options):
        return self.python("-m", "django", *args, **options)

    def worker(self, *args, **options):
        """Start `runworker`, with one process unless told otherwise, and wait until it is ready."""
        count = () if "--processes" in args else ("--processes", 1)
        worker = self.manage("runworker", *count, *args, **options)
        worker.wait_for_output("is ready")
        return worker
