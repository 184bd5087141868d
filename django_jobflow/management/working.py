"""The options and the start-up that the commands which run jobs share."""

import argparse
import gc
import math
import os
import signal
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.core.management.base import CommandError, OutputWrapper
from django.db import Error
from django.utils import autoreload

from django_jobflow import db
from django_jobflow.definition.options import queue_name
from django_jobflow.engine.schedules import Scheduler
from django_jobflow.errors import DefinitionError
from django_jobflow.models import Worker
from django_jobflow.rules.names import FINAL
from django_jobflow.running.inline import inline
from django_jobflow.watching.nodes import among, nodes
from django_jobflow.worker.config import Config
from django_jobflow.worker.supervisor import Supervisor


def _queues(text: str) -> list[str]:
    try:
        return [queue_name(name, "The queue") for name in text.strip(",").split(",")]
    except DefinitionError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _count(text: str) -> int:
    if not text.strip().isdecimal() or not int(text):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def _seconds(text: str) -> float:
    if not 0 <= (value := float(text)) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number of seconds")
    return value


def add_arguments(parser: argparse.ArgumentParser, forever: bool) -> None:
    processes = min(os.cpu_count() or 1, 4) if forever else 1
    add = parser.add_argument
    add("--queue", type=_queues, action="extend", help="May be repeated. Default: all queues.")
    add("--processes", type=_count, default=processes, help="Default: %(default)s.")
    add("--threads", type=_count, default=1, help="In each process. Default: 1.")
    add("--grace", type=_seconds, default=25, help="Seconds to finish after SIGTERM. Default: 25.")
    add("--max-jobs", type=_count, help="Replace a process after this many jobs.")
    add("--max-memory", type=_count, metavar="MB", help="Replace a process that grows past this.")
    if forever:
        add("--reload", action="store_true", help="Restart when code changes, for development.")


def _config(options: dict[str, Any], until_empty: bool) -> Config:
    given = options["queue"] or []
    queues = [given] if isinstance(given, str) else given  # call_command() passes it unparsed.
    keys = ("processes", "threads", "grace", "max_jobs", "max_memory")
    return Config(tuple(queues), **{key: options[key] for key in keys}, until_empty=until_empty)


def require_tables() -> None:
    try:
        tables = db.connection().introspection.table_names()
    except Error as error:
        reason = str(error).strip().partition("\n")[0]
        raise CommandError(f"The database {db.alias()!r} cannot be reached: {reason}") from None
    if Worker._meta.db_table not in tables:
        option = "" if db.alias() == "default" else f" --database {db.alias()}"
        raise CommandError(f"jobflow's tables do not exist yet. Run `manage.py migrate{option}`.")


@contextmanager
def _stopping_on_signals(supervisor: Supervisor) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    before = {number: signal.signal(number, lambda *_: supervisor.stop()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if supervisor.problem:
        raise CommandError(f"The worker has stopped. {supervisor.problem}")


def run_forever(options: dict[str, Any], out: OutputWrapper) -> None:
    require_tables()
    config = _config(options, until_empty=False)
    supervisor = Supervisor(config)
    queues = ", ".join(config.queues) or "all queues"
    news = {
        "ready": f"is ready: {config.processes} x {config.threads} threads on {queues}.",
        "stopping": f"is stopping. Running jobs have {config.grace:g} s, or until a second signal.",
    }

    def tell() -> None:
        if (text := news.pop(supervisor.state, None)) and options["verbosity"]:
            out.write(f"Worker {supervisor.presence.label} {text}")
            out.flush()

    def run() -> None:
        gc.freeze()
        supervisor.run(on_turn=tell)

    if not options["reload"]:
        with _stopping_on_signals(supervisor):
            run()
        return
    try:
        autoreload.run_with_reloader(run)
    finally:
        supervisor.stop(now=True)
        with supervisor.running:  # The reloader exits without waiting for its thread.
            pass


def run_until_empty(options: dict[str, Any], show: Callable[[Counter[str]], None]) -> Counter[str]:
    """Return how many jobs ended with each status."""
    require_tables()
    config = _config(options, until_empty=True)
    Scheduler().tick()
    if not db.session().is_shared:  # As in a test: no other process could see these jobs.
        with inline() as here:
            ids = {UUID(outcome.job.id) for outcome in here.drain(config.queues)}
        return Counter(node.status for node in among(nodes().filter(status__in=FINAL), "id", ids))
    supervisor = Supervisor(config)

    def ended() -> Counter[str]:
        counts: Counter[str] = Counter()
        for (_, status), count in supervisor.board.ended().items():
            counts[status] += count * (status in FINAL)
        return +counts

    with _stopping_on_signals(supervisor):
        supervisor.run(on_turn=lambda: show(ended()))
    return ended()
