"""One measurement: a function called in a new process, with fresh storage and an empty clock file.

The function finds its storage in `BENCH_URL`, and Django is pointed at `benchmarks.settings`.
SQLite files go in TMPDIR, which must be on a disk for fsync to mean anything.
"""

import json
import os
import pkgutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks import storage
from benchmarks.processes import started

CHECKOUT = Path(__file__).parent.parent


class TrialFailed(Exception):
    """Its text is "failed" or "timed out"; `output` is the end of what the processes printed."""

    def __init__(self, outcome: str, output: str) -> None:
        super().__init__(outcome)
        self.output = "\n".join(output.splitlines()[-30:])


def clean_up_on_signals() -> None:
    """Make SIGTERM and SIGHUP unwind like Ctrl-C, and let no second signal cut that short."""
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

    def unwind(received: int, frame: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        sys.exit(128 + received)

    for number in numbers:
        signal.signal(number, unwind)


def run(function: str, *arguments: Any, url: str, timeout: float) -> Any:
    """Call "module:function". Its arguments and its result are JSON."""
    with tempfile.TemporaryDirectory(prefix="jobflow-bench-") as directory, ExitStack() as stack:
        try:
            fresh_url = stack.enter_context(storage.fresh(url, Path(directory)))
        except Exception as error:
            raise TrialFailed("failed", f"Could not make fresh storage: {error}") from error
        clock, result, log = (Path(directory, name) for name in ("clock", "result", "log"))
        clock.touch()
        environment = os.environ | {
            "BENCH_URL": fresh_url,
            "BENCH_CLOCK": str(clock),
            "DJANGO_SETTINGS_MODULE": "benchmarks.settings",
        }
        with (
            log.open("ab") as output,
            started(
                [sys.executable, "-m", __name__, function, json.dumps(arguments), str(result)],
                cwd=CHECKOUT,
                env=environment,
                stdout=output,
                stderr=output,
                start_new_session=True,
            ) as process,
        ):
            try:
                status = process.wait(timeout)
            except subprocess.TimeoutExpired:
                raise TrialFailed("timed out", log.read_text(errors="replace")) from None
        if status:
            raise TrialFailed("failed", log.read_text(errors="replace"))
        return json.loads(result.read_text())


if __name__ == "__main__":
    _, name, given, path = sys.argv
    Path(path).write_text(json.dumps(pkgutil.resolve_name(name)(*json.loads(given))))
    # A library's threads and exit handlers are no part of the measurement, and may not end.
    os._exit(0)
