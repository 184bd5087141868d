"""Servers of a test's own, which it may stop or crash.

    with PostgreSQL(tmp_path) as server:
        server.crash()
        server.start()

Each listens on a free port of 127.0.0.1, and of `address` if one is given, and asks for no
password. Its log is in `folder`. Its data is in a temporary folder that goes with it, because a
server that root starts runs as another user, who may not be allowed to enter `folder`.
"""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psutil

HOST = "127.0.0.1"


class ServerError(Exception):
    pass


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


class Server:
    user = "nobody"
    stop_signal = signal.SIGTERM

    def __init__(self, folder, address=None):
        self.port = free_port()
        self.addresses = [HOST, address] if address else [HOST]
        self.log = Path(folder) / f"{type(self).__name__.lower()}-{self.port}.log"
        self.popen = None

    @classmethod
    def program(cls, name):
        path = os.pathsep.join([*cls.search_path(), *os.get_exec_path(), "/usr/sbin"])
        if found := shutil.which(name, path=path):
            return found
        raise FileNotFoundError(f"{name} is not on PATH. Install {cls.__name__}'s server.")

    @classmethod
    def search_path(cls):
        return []

    @property
    def url(self):
        return self.url_at(HOST)

    def __enter__(self):
        self.log.parent.mkdir(parents=True, exist_ok=True)
        self.data = Path(tempfile.mkdtemp(prefix="jobflow-"))
        with contextlib.ExitStack() as undo:
            undo.callback(self.__exit__)
            if os.geteuid() == 0:
                shutil.chown(self.data, self.user)
            self.initialise()
            self.start()
            undo.pop_all()
        return self

    def __exit__(self, *error):
        self.crash()
        shutil.rmtree(self.data)

    def initialise(self):
        pass

    def start(self, timeout=120):
        """Start on the same port and data as before, and wait until it answers."""
        self.popen = self._spawn(self.command())
        deadline = time.monotonic() + timeout
        while subprocess.run(self.probe(), capture_output=True).returncode:
            if self.popen.poll() is not None or time.monotonic() > deadline:
                raise self._error("did not start")
            time.sleep(0.05)

    def stop(self):
        """Shut down in good order, closing the clients' connections."""
        self.popen.send_signal(self.stop_signal)
        self.popen.wait(120)

    def crash(self):
        """Kill every process of the server, so that the next start has to recover."""
        if self.popen is None or self.popen.poll() is not None:
            return
        parent = psutil.Process(self.popen.pid)
        parent.suspend()  # Or it may start a child that is not on the list.
        children = parent.children(recursive=True)
        for process in [*children, parent]:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        self.popen.wait()
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess):
                while child.status() != psutil.STATUS_ZOMBIE:
                    time.sleep(0.01)

    def _run(self, command):
        if self._spawn(command).wait():
            raise self._error("could not be set up")

    def _spawn(self, command):
        with self.log.open("ab") as log:
            return subprocess.Popen(
                [str(part) for part in command],
                cwd=self.data,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                user=self.user if os.geteuid() == 0 else None,
            )

    def _error(self, what):
        tail = self.log.read_text(errors="replace")[-2000:]
        return ServerError(f"{type(self).__name__} {what}:\n{tail}")


class PostgreSQL(Server):
    user = "postgres"
    stop_signal = signal.SIGINT  # After SIGTERM it waits for its clients to leave.

    @classmethod
    def search_path(cls):
        if not shutil.which("pg_config"):
            return []
        return [subprocess.check_output(["pg_config", "--bindir"], text=True).strip()]

    def url_at(self, host):
        return f"postgres://postgres@{host}:{self.port}/postgres"

    def initialise(self):
        options = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale"]
        self._run([self.program("initdb"), *options, "--no-sync", self.data])
        with (self.data / "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet trust\n")

    def command(self):
        return [
            *(self.program("postgres"), "-D", self.data, "-p", self.port),
            *("-h", ",".join(self.addresses), "-k", ""),
        ]

    def probe(self):
        return [self.program("pg_isready"), "-h", HOST, "-p", str(self.port), "-U", "postgres"]


class MariaDB(Server):
    user = "mysql"

    def url_at(self, host):
        return f"mysql://root@{host}:{self.port}/test"

    def initialise(self):
        self._run([self.program("mariadb-install-db"), *self._options(), "--skip-test-db"])
        (self.data / "init.sql").write_text("CREATE DATABASE IF NOT EXISTS test;\n")

    def command(self):
        return [
            *(self.program("mariadbd"), *self._options(), "--skip-grant-tables"),
            *(f"--port={self.port}", f"--bind-address={','.join(self.addresses)}"),
            *(f"--socket={self.data}/socket", f"--init-file={self.data}/init.sql"),
        ]

    def probe(self):
        options = ["--no-defaults", f"--host={HOST}", f"--port={self.port}", "--user=root"]
        return [self.program("mariadb-admin"), *options, "ping"]

    def _options(self):
        return [
            *("--no-defaults", f"--datadir={self.data}/data", f"--tmpdir={self.data}"),
            *("--character-set-server=utf8mb4", "--skip-name-resolve"),
        ]


class Redis(Server):
    def url_at(self, host):
        return f"redis://{host}:{self.port}"

    def command(self):
        return [
            *(self.program("redis-server"), "--port", self.port, "--bind", *self.addresses),
            *("--save", "", "--protected-mode", "no"),
        ]

    def probe(self):
        return [self.program("redis-cli"), "-h", HOST, "-p", str(self.port), "ping"]
