"""The work of each row, the same for every system. Each gives its figure and the seconds timed."""

import random
import statistics
import time
from collections.abc import Callable
from importlib import import_module
from types import ModuleType

from benchmarks import clock
from benchmarks.processes import workers
from benchmarks.project import warm_up

Measured = tuple[float, float]


def measure(name: str, adapter: str, size: int) -> Measured:
    system = import_module(f"benchmarks.systems.{adapter}")
    system.install()
    return globals()[name](system, size)


def drain(system: ModuleType, size: int) -> Measured:
    system.dispatch_bulk(size)
    with workers(system.WORKERS) as running:
        jobs, seconds = clock.after_start_up(running.wait_for(size))
    return jobs / seconds, seconds


def _dispatch(dispatch: Callable[[int], None], size: int) -> Measured:
    dispatch(20)
    start = clock.now()
    dispatch(size)
    seconds = clock.now() - start
    return size / seconds, seconds


def bulk(system: ModuleType, size: int) -> Measured:
    return _dispatch(system.dispatch_bulk, size)


def single(system: ModuleType, size: int) -> Measured:
    return _dispatch(system.dispatch, size)


def latency(system: ModuleType, size: int) -> Measured:
    # Uneven pauses keep the dispatches from falling into step with a worker's polling.
    pauses = random.Random(0)
    waits = []
    with workers(system.WORKERS) as running:
        warm_up(running, system.dispatch)
        for sent in range(1, size + 1):
            start = clock.now()
            system.dispatch(1)
            time.sleep(pauses.uniform(0.02, 0.04))
            waits.append(running.wait_for(sent)[-1].at - start)
    return statistics.median(waits) * 1000, sum(waits)


def _pipeline(
    system: ModuleType, dispatch: Callable[[int], None], size: int, steps: int, callbacks: int
) -> Measured:
    """Time from before the pipeline is built to its last job, after a small one of its shape."""
    with workers(system.WORKERS) as running:
        warm_up(running, system.dispatch)
        for width in (4, size):
            time.sleep(0.05)
            clock.reset()
            start = clock.now()
            dispatch(width)
            seconds = running.wait_for(width * steps + callbacks)[-1].at - start
    return size * steps / seconds, seconds


def chain(system: ModuleType, size: int) -> Measured:
    return _pipeline(system, system.chain, size, steps=1, callbacks=0)


def batch(system: ModuleType, size: int) -> Measured:
    return _pipeline(system, lambda members: system.batch(members, 1), size, steps=1, callbacks=1)


def batch_of_chains(system: ModuleType, size: int) -> Measured:
    return _pipeline(system, lambda members: system.batch(members, 5), size, steps=5, callbacks=1)
