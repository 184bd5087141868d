"""Jobs that do something, or use an option."""

import random

from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks import clock, project
from benchmarks.app import jobs
from benchmarks.app.models import Account
from benchmarks.scenarios import Figure, Figures, Size, dispatch_and_drain, drain_rate, expect
from django_jobflow import dispatch_many


def _accounts(count: int) -> list[Account]:
    Account.objects.bulk_create(Account() for _ in range(count))
    return list(Account.objects.all())


def _deposits(count: int, atomic: bool) -> Figures:
    deposits = [jobs.deposit(account.pk).using(atomic=atomic) for account in _accounts(count)]
    yield from dispatch_and_drain(deposits)
    expect("accounts paid once", Account.objects.filter(balance=1).count(), count)


def orm(size: Size) -> Figures:
    yield from _deposits(size(5_000), atomic=False)


def atomic(size: Size) -> Figures:
    yield from _deposits(size(3_000), atomic=True)


def model_argument(size: Size) -> Figures:
    accounts = _accounts(size(1_000))

    def queries(work: list) -> int:
        with CaptureQueriesContext(connection) as captured:
            dispatch_many(work)
        return len(captured)

    plain = queries([jobs.noop() for _ in accounts])
    extra = queries([jobs.take_model(account) for account in accounts]) - plain
    yield Figure(f"extra queries to dispatch {len(accounts):,}", extra, "queries", at_most=1)
    drain_rate(2 * len(accounts))
    yield from dispatch_and_drain(jobs.take_model(account) for account in accounts * 5)


def large_argument(size: Size) -> Figures:
    # Random text, which the database cannot compress to nothing.
    text = random.Random(0).randbytes(50_000).hex()
    yield from dispatch_and_drain(jobs.take_text(text) for _ in range(size(2_000)))


def progress(size: Size) -> Figures:
    yield from dispatch_and_drain(jobs.report_progress() for _ in range(size(10_000)))


def concurrency_limit(size: Size) -> Figures:
    yield from dispatch_and_drain(jobs.limited() for _ in range(size(2_000)))


def failures(size: Size) -> Figures:
    yield from dispatch_and_drain(jobs.fail() for _ in range(size(5_000)))


def queues_and_priorities(size: Size) -> Figures:
    yield from dispatch_and_drain(
        jobs.noop().using(queue=f"queue-{index % 50}", priority=index % 11)
        for index in range(size(50_000))
    )


def threads(size: Size) -> Figures:
    count = size(1_000)
    with project.idle_worker("--threads", "25") as workers:
        start = clock.now()
        dispatch_many(jobs.sleep(0.1) for _ in range(count))
        seconds = workers.wait_for(count)[-1].at - start
    yield Figure(f"{count:,} waits of 100 ms on 50 threads (ideal {count / 500:g} s)", seconds, "s")


SCENARIOS = [
    orm,
    atomic,
    model_argument,
    large_argument,
    progress,
    concurrency_limit,
    failures,
    queues_and_priorities,
    threads,
]
