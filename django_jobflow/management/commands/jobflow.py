import argparse
import json
import re
import socket
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from django_jobflow.conf import conf
from django_jobflow.engine import prune, queues
from django_jobflow.errors import JobflowError
from django_jobflow.management import outline, working
from django_jobflow.management.summary import run_due_jobs
from django_jobflow.watching import backlog
from django_jobflow.watching.run import watch
from django_jobflow.watching.waiting import live_workers

Options = dict[str, Any]
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_AGE = re.compile(r"(\d+(?:\.\d+)?)\s*(s|sec|second|m|min|minute|h|hour|d|day|w|week)s?")
_KEEP_FOR_UNLESS_SET = timedelta(days=30)


def _age(text: str) -> float:
    if match := _AGE.fullmatch(text.strip().lower()):
        return float(match[1]) * _UNITS[match[2][0]]
    if text.strip() == "0":
        return 0
    raise argparse.ArgumentTypeError(f"{text!r} is not an age with a unit, such as 7d, 12h or 90s")


class Command(BaseCommand):
    help = "Run, inspect and steer jobflow's work."
    requires_system_checks = ["jobflow"]

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", help="Print JSON.")
        commands = parser.add_subparsers(dest="command", required=True)

        def add(name: str, *positionals: str) -> argparse.ArgumentParser:
            text = getattr(self, name).__doc__
            command: argparse.ArgumentParser = commands.add_parser(
                name, help=text, description=text
            )
            for positional in positionals:
                command.add_argument(positional)
            # People put these after the subcommand too.
            command.add_argument("--json", action="store_true", default=argparse.SUPPRESS)
            command.add_argument("--settings", default=argparse.SUPPRESS, help=argparse.SUPPRESS)
            command.add_argument("-v", "--verbosity", type=int, default=argparse.SUPPRESS)
            return command

        working.add_arguments(add("worker"), forever=True)
        working.add_arguments(add("run"), forever=False)
        add("status")
        add("show", "id")
        add("retry", "id")
        add("cancel", "id").add_argument("--force", action="store_true", help="Stop running jobs.")
        add("prune").add_argument(
            "--older-than", type=_age, metavar="AGE", help="Such as 7d. Default: KEEP_FOR, or 30d."
        )
        add("health").add_argument("--any-host", action="store_true", help="Accept any worker.")
        add("pause", "name")
        add("resume", "name")

    def handle(self, *args: Any, **options: Any) -> None:
        self.as_json = options["json"]
        working.require_tables()
        try:
            getattr(self, options["command"])(options)
        except JobflowError as error:
            raise CommandError(str(error)) from None

    def _print(self, data: object, *lines: str) -> None:
        self.stdout.write(json.dumps(data) if self.as_json else "\n".join(lines))

    def worker(self, options: Options) -> None:
        """Run jobs until stopped, like runworker."""
        working.run_forever(options, self.stdout)

    def run(self, options: Options) -> None:
        """Run everything that is due and exit, like runjobs."""
        run_due_jobs(options, self.stdout)

    def status(self, options: Options) -> None:
        """List the queues and the live workers."""
        workers = live_workers()
        states = backlog.queues()
        lines = []
        for state in states:
            notes = [
                f"{getattr(state, key):,} {key}"
                for key in ("ready", "scheduled", "held", "running")
            ]
            if state.oldest_ready is not None:
                notes.append(f"the oldest ready for {state.oldest_ready:,.0f} s")
            notes += ["paused"] * state.paused + ["no worker serves it"] * state.is_unserved
            lines.append(f"Queue {state.name}: {', '.join(notes)}")
        lines += [
            f"Worker {worker}: {worker.processes} x {worker.threads} threads"
            f" on {worker.queues or 'all queues'}"
            for worker in workers
        ] or ["No worker is running."]
        keys = ("host", "pid", "queues", "processes", "threads")
        data = {
            "queues": [asdict(state) for state in states],
            "workers": [{key: getattr(worker, key) for key in keys} for worker in workers],
        }
        self._print(data, *lines)

    def show(self, options: Options) -> None:
        """Print a run and everything under it."""
        run = watch(options["id"])
        if self.as_json:
            self._print(outline.as_json(run))
        else:
            self._print(None, *outline.as_lines(run))

    def retry(self, options: Options) -> None:
        """Resume a run where it stopped."""
        run = watch(options["id"]).retry()
        self._print(run.as_dict(), f"Run {run.id} will resume.")

    def cancel(self, options: Options) -> None:
        """Cancel a run."""
        run = watch(options["id"])
        if run.is_finished:
            self._print(run.as_dict(), f"Run {run.id} had already ended as {run.status}.")
            return
        run.cancel(force=options["force"])
        state = run.status if run.is_finished else "stopping"
        self._print(run.as_dict(), f"Run {run.id} is {state}.")

    def prune(self, options: Options) -> None:
        """Delete the runs that ended long ago."""
        ages = options["older_than"], conf().KEEP_FOR, _KEEP_FOR_UNLESS_SET.total_seconds()
        age = next(age for age in ages if age is not None)
        deleted = sum(prune.prune(age))
        text = f"Deleted {deleted:,} runs that ended more than {timedelta(seconds=age)} ago."
        self._print({"deleted": deleted, "older_than": age}, text)

    def health(self, options: Options) -> None:
        """Exit with 0 if a worker on this host has a fresh heartbeat."""
        host = None if options["any_host"] else socket.gethostname()
        workers = [worker for worker in live_workers() if host in (None, worker.host)]
        data = {"healthy": bool(workers), "workers": [str(worker) for worker in workers]}
        if workers or self.as_json:
            self._print(data, f"Healthy: {', '.join(map(str, workers))}")
        if not workers:
            raise CommandError(f"No worker on {host or 'any host'} has a fresh heartbeat.")

    def pause(self, options: Options) -> None:
        """Stop workers from claiming a queue's jobs."""
        queues.pause(options["name"])
        self._print({"queue": options["name"], "paused": True}, f"Paused {options['name']}.")

    def resume(self, options: Options) -> None:
        """Let workers claim a paused queue's jobs again."""
        name = options["name"]
        text = f"Resumed {name}." if queues.resume(name) else f"{name} was not paused."
        self._print({"queue": name, "paused": False}, text)
