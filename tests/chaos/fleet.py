"""The workers of a run. Each place is filled again when its worker has gone."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import threading
import time
from itertools import count

import psutil

from tests.processes import Process

GRACE = 1
_OPTIONS = (
    ("--processes", "2"),
    ("--processes", "1", "--threads", "3"),
    ("--processes", "1", "--max-jobs", "5000"),
)
# Outages are logged as warnings. These lines mean a fault in the worker's own code.
_BUG = re.compile(r"ERROR (Could not .*|The worker's .* has crashed|What .* could not be stored)")
# A worker does not start while its database is away.
_NO_DATABASE = re.compile("cannot be reached|OperationalError")


class Place:
    def __init__(self, options, logs, violations):
        self.options, self.logs, self.violations = options, logs, violations
        self.lock = threading.Lock()  # held by the fault that is at work on it
        self.worker = None

    def start(self):
        command = [sys.executable, "-m", "django", "runworker", f"--grace={GRACE}", *self.options]
        self.worker = Process(command, next(self.logs), os.environ)

    @property
    def is_ready(self):
        return "is ready" in self.worker.output()

    def job_processes(self):
        found = []
        for child in self.worker.descendants():
            with contextlib.suppress(psutil.NoSuchProcess):
                if "--multiprocessing-fork" in child.cmdline():
                    found.append(child)
        return found

    def end(self, *signals):
        """Signal the supervisor alone, and require that all its processes go."""
        children = self.job_processes()
        for number in signals:
            self.worker.signal(number)
            time.sleep(0.05)
        try:
            self.worker.wait(60)
        except subprocess.TimeoutExpired:
            self.violations.append(f"hang: the worker of {self.worker.log.name} did not stop")
            self.worker.kill()
        deadline = time.monotonic() + 30
        while (orphans := list(filter(_is_alive, children))) and time.monotonic() < deadline:
            time.sleep(0.05)
        for orphan in orphans:
            self.violations.append(f"orphan: {orphan.pid} outlived {self.worker.log.name}")
            orphan.kill()


class Fleet:
    def __init__(self, folder):
        self.folder = folder
        self.violations = []
        logs = map(lambda n: folder / f"worker-{n:03}.log", count())  # noqa: C417 (thread-safe)
        self.places = [Place(options, logs, self.violations) for options in _OPTIONS]

    def __enter__(self):
        for place in self.places:
            place.start()
        return self

    def __exit__(self, *error):
        for place in self.places:
            place.worker.kill()

    def replace_dead(self):
        for place in self.places:
            if place.lock.acquire(blocking=False):
                if (status := place.worker.popen.poll()) is not None:
                    if place.is_ready or not _NO_DATABASE.search(place.worker.output()):
                        self.violations.append(f"exit: {place.worker.log.name}, status {status}")
                    place.start()
                place.lock.release()

    def stop(self):
        for place in self.places:
            place.end(signal.SIGTERM)
        for log in sorted(self.folder.glob("worker-*.log")):
            errors = set(_BUG.findall(log.read_text(errors="replace")))
            self.violations += [f"error: {log.name}: {error}" for error in errors]

    def takeovers(self):
        logs = self.folder.glob("worker-*.log")
        return sum(log.read_text(errors="replace").count("Taking over its jobs") for log in logs)


def _is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
