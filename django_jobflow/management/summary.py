"""Runs what is due, with a live line on a terminal, and sums it up."""

import json
import time
from collections import Counter
from contextlib import ExitStack
from typing import Any

from django.core.management.base import CommandError, OutputWrapper
lazy from rich.console import Console  # Too slow an import for every worker to pay.

from django_jobflow.management import working
from django_jobflow.rules.names import FAILED, STATUSES


def _words(counts: Counter[str]) -> str:
    return ", ".join(f"{counts[status]:,} {status}" for status in STATUSES if counts[status])


def run_due_jobs(options: dict[str, Any], out: OutputWrapper) -> None:
    began = time.monotonic()
    with ExitStack() as stack:
        line = None
        if out.isatty() and options["verbosity"] and not options.get("json"):
            line = stack.enter_context(Console().status("Running jobs"))

        def show(counts: Counter[str]) -> None:
            if line:
                line.update(f"Running jobs: {_words(counts)}")

        counts = working.run_until_empty(options, show)
    seconds = round(time.monotonic() - began, 1)
    if options.get("json"):
        out.write(json.dumps({**{s: counts[s] for s in STATUSES[2:]}, "seconds": seconds}))
    elif options["verbosity"]:
        out.write(f"Jobs: {_words(counts)} in {seconds} s." if counts else "No job ended.")
    if counts[FAILED]:
        raise CommandError(f"{counts[FAILED]:,} of the jobs failed.", returncode=1)
