"""Processes that end, with all their descendants, when the block that started them does."""

import os
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psutil

from benchmarks import clock


def family(pid: int) -> list[psutil.Process]:
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


@contextmanager
def started(
    command: Sequence[str], grace: float = 0, **options: Any
) -> Iterator[subprocess.Popen[bytes]]:
    """Run a command. At the end it has `grace` seconds to obey SIGTERM before it is killed."""
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, **options)
    try:
        yield process
    finally:
        members = family(process.pid) if process.poll() is None else []
        if grace:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(grace)
        for member in members:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        if options.get("start_new_session"):
            # Orphans are nobody's descendants, but they are still in the group.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@dataclass
class Workers:
    started: list[subprocess.Popen[bytes]]

    def check(self) -> None:
        for process in self.started:
            if process.poll() is not None:
                raise RuntimeError(f"a worker exited with status {process.returncode}")

    def wait_for(self, jobs: int) -> list[clock.Tick]:
        return clock.wait_for(jobs, self.check)

    def processes(self) -> list[psutil.Process]:
        return [member for process in self.started for member in family(process.pid)]


@contextmanager
def workers(commands: Sequence[Sequence[str]], grace: float = 0) -> Iterator[Workers]:
    with ExitStack() as stack:
        yield Workers([stack.enter_context(started(command, grace)) for command in commands])
