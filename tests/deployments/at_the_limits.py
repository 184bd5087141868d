"""Dispatches at and past each limit, in a process that cannot grow large."""

import gc
import itertools
import resource

import pytest

from django_jobflow import LimitExceeded, batch, chain, dispatch_many
from django_jobflow.conf import conf
from django_jobflow.models import Node
from tests.app.jobs import echo, noop

CAP = 2**30


def nested(levels):
    work = noop()
    for _ in range(levels):
        work = chain([work])
    return work


def doubled(levels):
    """Takes no room until it is unfolded."""
    work = noop()
    for _ in range(levels):
        work = batch([work, work])
    return work


def main():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))
    limits = conf()
    room = limits.MAX_PAYLOAD - len('{"value":""}')
    refused = [
        ("MAX_DEPTH", nested(limits.MAX_DEPTH + 1).dispatch),
        ("MAX_DEPTH", nested(100_000).dispatch),
        ("MAX_JOBS", batch(itertools.repeat(noop(), limits.MAX_JOBS + 1)).dispatch),
        ("MAX_JOBS", lambda: dispatch_many(itertools.repeat(noop()))),
        ("MAX_JOBS", lambda: chain(itertools.repeat(batch([]))).dispatch()),
        ("MAX_JOBS", doubled(60).dispatch),
        ("MAX_PAYLOAD", echo("x" * (room + 1)).dispatch),
        ("MAX_PAYLOAD", lambda: echo("x" * 100_000_000).dispatch()),
        ("MAX_PAYLOAD", lambda: echo([f"{n:>1000}" for n in range(50_000)]).dispatch()),
    ]
    for setting, dispatch in refused:
        with pytest.raises(LimitExceeded, match=setting):
            dispatch()
        gc.collect()  # The traceback that pytest kept holds the plan.
    assert not Node.objects.exists()

    assert nested(limits.MAX_DEPTH).dispatch_sync().status == "succeeded"
    assert len(echo("x" * room).dispatch_sync().result) == room
    run = batch(itertools.repeat(noop(), limits.MAX_JOBS)).dispatch()
    assert run.refresh().counts["waiting"] == limits.MAX_JOBS
