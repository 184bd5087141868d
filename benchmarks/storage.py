"""An empty place to keep jobs, made for one measurement and removed after it."""

import os
import socket
import subprocess
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from urllib.parse import urlsplit

import dj_database_url
import MySQLdb
import psycopg

from benchmarks.processes import started

SERVER = os.environ.get("DATABASE_URL") or "postgres://postgres@127.0.0.1:5432/postgres"


def fresh(url: str, directory: Path) -> AbstractContextManager[str]:
    """Give the URL of a new database like `url`. Nothing in the one that `url` names is touched."""
    match urlsplit(url).scheme:
        case "postgres" | "postgresql":
            return _postgres(url)
        case "mysql":
            return _mysql(url)
        case "sqlite":
            return nullcontext(f"sqlite:///{directory}/jobs.sqlite3")
        case "redis":
            return _redis(directory)
    raise ValueError("The database URL must start with postgres://, mysql:// or sqlite://.")


def _new_name(url: str) -> tuple[str, str]:
    name = f"jobflow_bench_{uuid.uuid4().hex[:12]}"
    parts = urlsplit(url)
    return name, f"{parts.scheme}://{parts.netloc}/{name}?{parts.query}".removesuffix("?")


@contextmanager
def _postgres(url: str) -> Iterator[str]:
    name, new_url = _new_name(url)
    with psycopg.connect(url, autocommit=True) as server:
        for setting in ("fsync", "synchronous_commit"):
            if server.execute(f"SHOW {setting}").fetchone() == ("off",):
                raise RuntimeError(f"The server has {setting} off. Turn it on to measure.")
        try:
            server.execute(f"CREATE DATABASE {name}")
            yield new_url
        finally:
            server.execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")


@contextmanager
def _mysql(url: str) -> Iterator[str]:
    name, new_url = _new_name(url)
    given = dj_database_url.parse(url)

    def execute(statement: str) -> None:
        address = {"host": given["HOST"], "port": int(given["PORT"] or 3306)}
        server = MySQLdb.connect(user=given["USER"], password=given["PASSWORD"], **address)
        with closing(server):
            server.cursor().execute(statement)

    try:
        execute(f"CREATE DATABASE {name} CHARACTER SET utf8mb4")
        yield new_url
    finally:
        execute(f"DROP DATABASE IF EXISTS {name}")


@contextmanager
def _redis(directory: Path) -> Iterator[str]:
    """A private server that writes nothing to disk, which is Redis at its fastest."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = directory / "redis.log"
    log.touch()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    command += ["--dir", str(directory), "--logfile", str(log)]
    with started(command, stdout=subprocess.DEVNULL, start_new_session=True) as server:
        deadline = time.monotonic() + 10
        while "ready to accept connections" not in log.read_text().lower():
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"redis-server did not start:\n{log.read_text()}")
            time.sleep(0.01)
        yield f"redis://127.0.0.1:{port}/0"
