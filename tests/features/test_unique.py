import pytest
from django.contrib.auth.models import User
from django.db import transaction

from django_jobflow import EncodingError, InvalidAction, Job, batch, chain, dispatch_many, job
from django_jobflow.models import Node, UniqueKey
from tests.app.jobs import boom, echo, flaky, noop, note, write, written
from tests.app.models import Entry
from tests.features.jobs import SETTINGS, ask_for_rebuilds, rebuild
from tests.processes import wait_for

pytestmark = pytest.mark.usefixtures("db")


def once(work):
    return work.using(unique=True)


class Sync(Job):
    account: Entry | None
    reason: str = ""

    def unique_key(self):
        return self.account

    def handle(self):
        pass


@job(unique=True)
def plan():
    return chain([note("planned").delay_for(60)])


def test_dispatch_returns_the_unfinished_twin(drain):
    run = once(note("a")).dispatch()
    assert once(note("a")).on_queue("other").dispatch() == run
    assert once(note("b")).dispatch() != run
    drain()
    assert written() == ["a", "b"]
    assert once(note("a")).dispatch() != run


def test_equal_arguments_are_the_same_in_any_order():
    assert once(echo({"a": 1, "b": 2})).dispatch() == once(echo({"b": 2, "a": 1})).dispatch()
    assert once(echo("a")).dispatch() != once(note("a")).dispatch()


def test_unique_key_says_what_is_the_same():
    first, second = (Entry.objects.create(text="same") for _ in range(2))
    run = Sync(first, "edited").dispatch()
    assert Sync(Entry.objects.get(pk=first.pk), "paid").dispatch() == run
    assert Sync(second).dispatch() != run
    assert Sync(first).using(unique=False).dispatch() != run
    assert Sync(None).dispatch() != Sync(None).dispatch()


def test_a_key_that_could_never_be_equal_is_refused(monkeypatch):
    monkeypatch.setattr(Sync, "unique_key", lambda self: ["account", object()])
    with pytest.raises(EncodingError, match=r"unique_key\(\).*object"):
        Sync(None).dispatch()


def test_no_owner_gets_the_run_of_another():
    owners = [None, User.objects.create(username="ann"), User.objects.create(username="bob")]
    runs = [once(noop()).dispatch(owner=owner) for owner in owners]
    assert len(set(runs)) == 3
    assert [once(noop()).dispatch(owner=owner) for owner in owners] == runs
    assert [dispatch_many([once(noop())], owner)[0] for owner in owners] == [r.id for r in runs]


def test_a_duplicate_leaves_the_callers_transaction_whole():
    run = once(noop()).dispatch()
    with transaction.atomic():
        write("before")
        assert once(noop()).dispatch() == run
        write("after")
    assert written() == ["before", "after"]


def test_in_a_pipeline_or_dispatch_sync_it_is_an_ordinary_job(drain):
    unique = once(note("a"))
    waiting = unique.on_queue("q").delay_for(60).dispatch()
    chain([unique, batch([unique, unique])]).then(unique).dispatch()
    drain(through_delays=False)
    unique.dispatch_sync()
    assert written() == ["a"] * 5
    assert unique.dispatch() == waiting


def test_dispatch_many_returns_twins_in_their_places():
    old = once(note("old")).dispatch()
    ids = dispatch_many([noop(), once(note("new")), once(note("old")), noop(), once(note("new"))])
    assert (ids[2], ids[4]) == (old.id, ids[1])
    assert set(Node.objects.values_list("pk", flat=True)) == set(ids)
    assert len(set(ids)) == 4


def test_the_key_ends_with_a_rollback_or_a_failure(drain):
    with transaction.atomic():
        rolled_back = once(boom()).dispatch()
        transaction.set_rollback(True)
    failed = once(boom()).dispatch()
    drain()
    assert failed.refresh().status == "failed"
    assert len({rolled_back, failed, once(boom()).dispatch()}) == 3


def test_the_key_ends_with_a_cancel_or_an_expiry(drain):
    once(note("a")).dispatch().cancel()
    expired = once(note("b")).using(expires_after=0).dispatch()
    drain()
    assert expired.refresh().status == "expired"
    assert not UniqueKey.objects.exists()


@pytest.mark.parametrize("work", [once(flaky("f")).using(max_retries=1), plan()])
def test_the_key_lasts_through_retries_and_returned_work(drain, work):
    run = work.dispatch()
    drain(through_delays=False)
    assert work.dispatch() == run
    drain()
    assert work.dispatch() != run


def test_a_retry_is_refused_while_a_twin_is_unfinished(drain):
    first = once(flaky("f")).dispatch()
    drain()
    twin = once(flaky("f")).dispatch()
    with pytest.raises(InvalidAction, match=f"its twin {twin.id} is unfinished"):
        first.retry()
    assert first.refresh().status == "failed"
    twin.cancel()
    first.retry()
    assert once(flaky("f")).dispatch() == first


def test_racing_processes_get_one_run(processes):
    for _ in range(2):
        processes.worker("--processes", 2, "--threads", 2, settings=SETTINGS)
    askers = batch(ask_for_rebuilds(10) for _ in range(12)).dispatch().wait(60)
    assert len({run_id for ids in askers.result for run_id in ids}) == 1
    assert Node.objects.filter(name=rebuild._type.name).count() == 1


def test_a_lost_job_keeps_its_key_and_runs_again(processes):
    run, other = rebuild(crash_once=True).dispatch(), noop().dispatch()
    processes.worker("--processes", 2, settings=SETTINGS)
    wait_for(lambda: written().count("rebuild") == 2)
    assert rebuild(crash_once=True).dispatch() == run
    write("go")
    assert (run.wait(60).status, other.wait(60).status) == ("succeeded", "succeeded")
    assert not UniqueKey.objects.exists()
