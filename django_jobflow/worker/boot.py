"""The first moments of a job process. It is spawned, so it inherits no connection or pool."""

import contextlib
import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from importlib import import_module
from typing import Any, NamedTuple

import django
import psutil
from django.conf import settings

logger = logging.getLogger("django_jobflow.worker")


class Inheritance(NamedTuple):
    """What the supervisor may have changed since it read the settings module."""

    database_names: dict[str, Any]
    jobflow: Any
    job_modules: list[str]
    label: str


def main(pipe: Any, shared: Any, threads: int, inheritance: Inheritance) -> None:
    # Ctrl-C and a service manager's SIGTERM are for the supervisor to act on. Unlike SIG_IGN, a
    # handler is not passed on to a job's subprocesses.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: None)
    if sys.platform != "win32":
        os.setpgid(0, 0)
    else:  # There, a handled Ctrl-C would still break off the wait on the pipe.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    _die_with_supervisor()
    for alias, name in inheritance.database_names.items():
        settings.DATABASES[alias]["NAME"] = name
    settings.JOBFLOW = inheritance.jobflow
    django.setup()
    for module in inheritance.job_modules:
        try:
            import_module(module)
        except Exception:
            logger.exception("A job process could not import %s.", module)
    executor = import_module("django_jobflow.worker.executor")  # It needs the models.
    gc.freeze()
    executor.Executor(pipe, shared, threads, inheritance.label).serve()


def kill_tree(pid: int) -> None:
    """Kill a job process and whatever it started."""
    family = []
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        family = [*process.children(recursive=True), process]
    if pid != os.getpid():
        family.reverse()  # The job must not live to see its subprocess die, and report that.
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()
    if sys.platform != "win32":  # Its group also holds those whose parent has died.
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def _die_with_supervisor() -> None:
    supervisor = multiprocessing.parent_process()
    assert supervisor
    if sys.platform == "linux":
        import fcntl

        # The kernel kills the group when this pipe closes, even if a job holds the GIL.
        pipe = supervisor.sentinel
        fcntl.fcntl(pipe, fcntl.F_SETOWN, -os.getpid())
        fcntl.fcntl(pipe, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(pipe, fcntl.F_SETFL, fcntl.fcntl(pipe, fcntl.F_GETFL) | os.O_ASYNC)

    def watch() -> None:
        supervisor.join()
        kill_tree(os.getpid())

    threading.Thread(target=watch, name="jobflow-lifeline", daemon=True).start()
