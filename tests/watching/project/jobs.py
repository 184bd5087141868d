import time
from contextlib import nullcontext
from pathlib import Path

from django.db import transaction

from django_jobflow import current, job
from tests.app.jobs import write


def follow(watcher, gate):
    """Report each of ten items once the folder `gate` holds that many files."""
    for item in watcher.track(range(10), message="Compressing"):
        while len(list(Path(gate).iterdir())) <= item and not watcher.termination_requested:
            time.sleep(0.01)


@job
def export(gate: str, in_transaction: bool = False) -> dict[str, str]:
    with transaction.atomic() if in_transaction else nullcontext():
        write("exported")
        follow(current().watcher, gate)
    return {"url": "/files/export.zip"}
