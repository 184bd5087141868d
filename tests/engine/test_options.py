"""Each option and hook of a job, as the engine honours it."""

import asyncio
from contextlib import suppress
from dataclasses import field
from datetime import timedelta

import pytest
from django.db import transaction

from django_jobflow import Fail, Job, Snooze, chain, current, exponential, job
from django_jobflow.models import Attempt
from tests.app.jobs import boom, flaky, noop, note, refuse, write, written
from tests.app.models import Entry


def waits_between_tries(run, run_due, travel):
    waits = []
    while run_due() and not run.refresh().is_finished:
        ended_at = Attempt.objects.latest("number").finished_at
        waits.append(round((run.node.due_at - ended_at).total_seconds()))
        travel(waits[-1] - 5)
        assert run_due() == 0
        travel(6)
    return waits


@pytest.mark.parametrize(
    ("options", "waits"),
    [
        ({}, []),
        ({"max_retries": -1}, []),
        ({"max_retries": 1}, [600]),
        ({"max_retries": 2, "backoff": timedelta(minutes=1)}, [60, 60]),
        ({"max_retries": 3, "backoff": [20, 50]}, [20, 50, 50]),
        ({"max_retries": 3, "backoff": exponential(20, 70, 0)}, [20, 40, 70]),
    ],
)
def test_tries_are_spaced_by_the_backoff(run_due, travel, options, waits):
    run = boom().using(**options).dispatch()
    assert waits_between_tries(run, run_due, travel) == waits
    assert (run.status, run.tries) == ("failed", len(waits) + 1)


class Picky(Job):
    def handle(self):
        raise ConnectionError if self.try_index < 3 else KeyError

    def can_retry(self, error):
        return isinstance(error, ConnectionError)

    def retry_delay(self):
        return timedelta(seconds=30 * self.try_index)


def test_can_retry_and_retry_delay_overrule_the_options(run_due, travel):
    run = Picky().dispatch()
    assert waits_between_tries(run, run_due, travel) == [30, 60]
    assert run.error.type == "KeyError"


class BadHooks(Job, max_retries=1):
    def handle(self):
        raise KeyError

    def retry_delay(self):
        return "soon"

    def failed(self, error):
        raise RuntimeError


def test_hooks_that_go_wrong_do_not_hide_the_jobs_own_ending(drain):
    run = BadHooks().finally_(note("finally")).dispatch()
    drain()
    assert (run.refresh().error.type, run.tries, written()) == ("KeyError", 2, ["finally"])
    assert (run.callbacks[0].error.type, run.callbacks[0].tries) == ("RuntimeError", 1)


def test_a_success_clears_the_error_of_the_try_before(drain):
    run = flaky("a").using(max_retries=1).dispatch()
    drain()
    assert (run.refresh().result, run.error) == ("a", None)


def test_fail_ends_the_job_with_no_retry(drain):
    run = refuse("Card declined").using(max_retries=5).dispatch()
    drain()
    assert (run.refresh().status, run.tries, run.error.message) == ("failed", 1, "Card declined")


@job
def dozy(delay: float | str) -> int:
    write(current().idempotency_key)
    if len(written()) < 3:
        raise Snooze(delay)
    return current().try_index


def test_a_snooze_waits_and_uses_no_try(run_due, travel):
    run = dozy(30).dispatch()
    for _ in range(3):
        assert (run_due(), run_due()) == (1, 0)
        travel(31)
    assert (run.refresh().result, run.tries, run.error) == (1, 3, None)


def test_a_snooze_with_a_bad_delay_fails_the_job(drain):
    run = dozy("soon").dispatch()
    drain()
    assert "Snooze's delay" in run.refresh().error.message


@job(max_retries=1)
def keyed() -> None:
    write(current().idempotency_key, current().try_index)
    raise ValueError


def test_the_idempotency_key_outlasts_retries_and_try_index_starts_over(drain):
    run = keyed().dispatch()
    drain()
    run.retry()
    drain()
    assert list(Entry.objects.order_by("pk").values_list("number", flat=True)) == [1, 2, 1, 2]
    assert len(set(written())) == 1
    keyed().dispatch()
    drain()
    assert len(set(written())) == 2


def test_expiry_counts_from_dispatch_and_is_checked_before_every_try(run_due, travel):
    work = flaky("a").using(max_retries=1, backoff=60, expires_after=30)
    run = chain([work, noop()]).catch(note("catch")).dispatch()
    run_due()
    travel(61)
    run_due()
    assert [step.status for step in run.children] == ["expired", "skipped"]
    assert (run.refresh().status, run.error.type, run.tries) == ("failed", "JobExpired", 1)
    run.retry()
    run_due()
    assert (run.refresh().status, written()) == ("succeeded", ["a", "catch", "a"])


class Stale(Job):
    def handle(self):
        write("ran")

    def is_expired(self):
        return True

    async def failed(self, error):
        await Entry.objects.acreate(text=error.type)


def test_is_expired_ends_the_job_unrun_and_failed_hears_of_it(drain):
    run = Stale().dispatch()
    drain()
    assert (run.refresh().status, run.tries, written()) == ("expired", 0, ["JobExpired"])


class Pager(Job, max_retries=2):
    pages: list[int] = field(default_factory=list)

    def handle(self) -> list[int]:
        write(str(self.pages))
        self.pages.append(self.try_index)
        with suppress(KeyError), transaction.atomic():
            self.checkpoint()
            if self.try_index == 2:
                raise KeyError
        self.pages.append(0)
        raise ValueError


def test_a_try_starts_from_the_last_checkpoint_that_was_committed(drain):
    run = Pager().dispatch()
    drain()
    assert written() == ["[]", "[1]", "[1]"]
    assert run.job.pages == [1, 3]
    run.retry()
    drain()
    assert written()[3] == "[1, 3]"


def test_the_checkpoints_of_an_atomic_job_roll_back_with_it(drain):
    run = Pager().using(atomic=True).dispatch()
    drain()
    assert (written(), run.job.pages) == ([], [])


@job(atomic=True)
def pay(ending: str) -> object:
    write("paid")
    if ending == "raise":
        raise Fail("No")
    if ending == "snooze":
        raise Snooze(60)
    if ending == "stop":
        current().parent.cancel()
        assert current().watcher.termination_requested
    return object() if ending == "unstorable" else ending


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("return", "succeeded"),
        ("raise", "failed"),
        ("snooze", "waiting"),
        ("stop", "cancelled"),
        ("unstorable", "failed"),
    ],
)
def test_an_atomic_jobs_writes_stand_only_with_its_success(run_due, ending, status):
    run = chain([pay(ending), note("next")]).dispatch()
    run_due()
    assert run.children[0].status == status
    assert written() == (["paid", "next"] if status == "succeeded" else [])


@job
async def later(fails: bool) -> str:
    await asyncio.sleep(0)
    await Entry.objects.acreate(text=f"try {current().try_index}")
    if fails:
        raise KeyError
    return "done"


def test_handle_may_be_async(drain):
    good, bad = later(False).dispatch(), later(True).using(atomic=True).dispatch()
    drain()
    assert (good.refresh().result, bad.refresh().error.type) == ("done", "KeyError")
    assert written() == ["try 1"]


@job
async def follows():
    previous = current().previous
    current().add(note(f"after {previous}"))
    return [current().parent.name, current().failure, current().scheduled_for]


def test_an_async_job_can_use_its_whole_context(drain):
    run = chain([note("a"), follows()], name="Both").dispatch()
    drain()
    assert run.refresh().error is None
    assert (run.children[1].result, run.result) == (["Both", None, None], "after a")


class AsyncPager(Job, max_retries=1):
    page: int = 0

    async def handle(self) -> int:
        if not self.page:
            self.page = 5
            self.checkpoint()
            raise ConnectionError
        return self.page


def test_an_async_job_can_checkpoint(drain):
    run = AsyncPager().dispatch()
    drain()
    assert run.refresh().result == 5


@job
def leaves() -> None:
    raise SystemExit(3)


def test_a_job_that_exits_only_fails(drain):
    run = leaves().dispatch()
    drain()
    assert run.refresh().error.type == "SystemExit"
