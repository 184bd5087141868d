"""The supervisor's handle on one job process."""

import contextlib
import multiprocessing
import signal
import socket
from collections.abc import Iterator
from multiprocessing.connection import Connection

import psutil
from django.conf import settings
from django.db import connections

from django_jobflow.definition.registry import declared
from django_jobflow.worker import boot, protocol

_spawn = multiprocessing.get_context("spawn")


def _as_pipe(end: socket.socket) -> Connection:
    """Unlike a `Pipe()`, it suits a selector on Windows too."""
    end.setblocking(True)
    return Connection(end.detach())


class JobProcess:
    def __init__(self, threads: int, label: str) -> None:
        shared = _spawn.RawArray("q", protocol.stamps_size(threads))
        self.stamps = protocol.slot_stamps(shared, threads)
        self.pipe, theirs = map(_as_pipe, socket.socketpair())
        self.is_ready = False
        self.jobs_given = 0
        self.killed_at: int | None = None  # set if the supervisor killed it
        self.hung_up = False
        inheritance = boot.Inheritance(
            {alias: database["NAME"] for alias, database in connections.settings.items()},
            getattr(settings, "JOBFLOW", {}),
            sorted({jobtype.cls.__module__ for jobtype in declared()} - {"__main__"}),
            label,
        )
        # Not a daemon, because a daemon's jobs could not use multiprocessing themselves.
        self._process = _spawn.Process(
            target=boot.main, args=(theirs, shared, threads, inheritance), name="jobflow"
        )
        self._process.start()
        self._shared = shared  # Its memory would be handed to the next process if it were freed.
        theirs.close()
        self.pid = self._process.pid or 0

    def send(self, assignment: protocol.Assignment) -> None:
        self.jobs_given += len(assignment.jobs)
        with contextlib.suppress(OSError):  # Its death is noticed at the next look.
            self.pipe.send_bytes(protocol.encode(assignment))

    def receive(self) -> protocol.Message | None:
        """Read one message from a pipe that has something to read."""
        try:
            message: protocol.Message = protocol.decode_message(self.pipe.recv_bytes())
        except EOFError, OSError:
            self.hung_up = True
            return None
        return message

    def last_messages(self) -> Iterator[protocol.Message]:
        while not self.hung_up and self.pipe.poll():
            if message := self.receive():
                yield message

    @property
    def is_gone(self) -> bool:
        return self.hung_up or not self._process.is_alive()

    @property
    def megabytes(self) -> float:
        with contextlib.suppress(psutil.Error):
            return psutil.Process(self.pid).memory_info().rss / 2**20
        return 0

    def kill(self, now: int) -> None:
        self.killed_at = self.killed_at or now
        boot.kill_tree(self.pid)

    def retire(self) -> None:
        """Let an idle process exit by itself, so that it flushes what its jobs have buffered."""
        with contextlib.suppress(OSError):
            self.pipe.send_bytes(b"")
        self._process.join(3)

    def reap(self) -> str:
        """Leave nothing of the process running. Return how it ended."""
        self._process.join(0 if self.killed_at else 0.2)
        boot.kill_tree(self.pid)
        self._process.join()
        code = self._process.exitcode or 0
        return f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit status {code}"

    def close(self) -> None:
        self.pipe.close()
