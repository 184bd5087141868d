"""What a worker holds stays flat, however many jobs it has run."""

from typing import NamedTuple

import psutil

from benchmarks import clock, project
from benchmarks.app import jobs
from benchmarks.app.models import Account
from benchmarks.scenarios import Figure, Figures, Size, expect
from django_jobflow import batch, chain, dispatch_many
from django_jobflow.models import Claim, Job

ROUNDS = 20
SHOWN = (1, 5, 10, 15, 20)
WARM = 5  # Growth counts from this round, once caches and the allocator have filled.


class Held(NamedTuple):
    memory: float
    descriptors: int
    connections: int
    threads: int


UNITS = Held("MB", "", "", "")
MAY_GROW = Held(10, 0, 0, 0)


def held_by(process: psutil.Process) -> Held:
    files = [file for file in process.open_files() if file.path.endswith(".sqlite3")]
    connections = len(process.net_connections("tcp")) + len(files)
    return Held(
        process.memory_info().rss / 1e6, process.num_fds(), connections, process.num_threads()
    )


def dispatch_round(hundreds: int) -> int:
    """Mostly plain jobs, with some of each kind that takes another path. Return how many."""
    account = Account.objects.create()
    one_of_each = [
        jobs.deposit(account.pk),
        jobs.take_model(account),
        jobs.take_text("x" * 1000),
        jobs.report_progress(),
        jobs.fail(),
    ]
    dispatch_many([*one_of_each, *[jobs.noop()] * 59] * hundreds)
    batch([jobs.noop()] * 20 * hundreds).dispatch()
    batch([chain([jobs.noop()] * 5)] * 2 * hundreds).dispatch()
    dispatch_many([batch([jobs.noop()] * 4).then(jobs.noop().delay_for(0.1))] * hundreds)
    dispatch_many([jobs.limited()] * hundreds)
    return 100 * hundreds


def soak(size: Size) -> Figures:
    samples: list[list[Held]] = []
    with project.idle_worker() as workers:
        # Python's resource tracker is among them, since it too could leak.
        processes, began = workers.processes(), clock.now()
        for _ in range(ROUNDS):
            clock.reset()
            workers.wait_for(each_round := dispatch_round(size(500)))
            while Claim.objects.exists():
                workers.check()
            expect("the worker's processes", workers.processes(), processes)
            samples.append([held_by(process) for process in processes])
        yield Figure("jobs", ROUNDS * each_round, "")
        yield Figure("time, with dispatch", clock.now() - began, "s")
        expect("unfinished jobs", Job.objects.filter(finished_at=None).count(), 0)
        for process, series in zip(processes, zip(*samples, strict=True), strict=True):
            yield from _figures(_role(process), series, each_round)


def _role(process: psutil.Process) -> str:
    command = " ".join(process.cmdline())
    if "resource_tracker" in command:
        return "resource tracker"
    return f"job process {process.pid}" if "spawn_main" in command else "supervisor"


def _figures(role: str, series: tuple[Held, ...], each_round: int) -> Figures:
    for what, values, unit, limit in zip(
        Held._fields, zip(*series, strict=True), UNITS, MAY_GROW, strict=True
    ):
        for number in SHOWN if len(set(values)) > 1 else SHOWN[-1:]:
            yield Figure(f"{role}: {what} after {number * each_round:,}", values[number - 1], unit)
        growth = max(values[WARM:]) - max(values[:WARM])
        yield Figure(f"{role}: {what}, growth of the peak", growth, unit, at_most=limit)


SCENARIOS = [soak]
