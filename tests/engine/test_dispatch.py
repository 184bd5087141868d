import json
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID, uuid4

import pytest
from asgiref.sync import async_to_sync
from django.contrib.auth.models import AnonymousUser
from django.db import connection, connections, transaction

from django_jobflow import (
    DefinitionError,
    DispatchError,
    EncodingError,
    LimitExceeded,
    batch,
    chain,
    dispatch_many,
    watch,
)
from django_jobflow.models import Node, Ticket
from tests.app.jobs import echo, noop, note, write, written


def spent():
    work = batch(noop() for _ in range(2))
    list(work.members())
    return work


BAD_WORK = {
    "an argument": (lambda: chain([noop(), echo(object())]), EncodingError, "value"),
    "an option": (lambda: noop().using(max_retrys=1), DefinitionError, "max_retries"),
    "a lambda": (lambda: noop().then(lambda: 1), DefinitionError, "@job"),
    "a step": (lambda: chain(x for x in (noop(), 5)), DefinitionError, "Item 1 of chain"),
    "a class": (lambda: batch([noop]), DefinitionError, "Call it"),
    "a spent generator": (lambda: chain([noop(), spent()]), DispatchError, "spent"),
    "one generator twice": (lambda: chain([batch(iter([noop()]))] * 2), DispatchError, "spent"),
    "too many": (lambda: batch(iter(noop, None)), LimitExceeded, "MAX_JOBS"),
    "too many callbacks": (lambda: noop().then(batch([noop()] * 50)), LimitExceeded, "MAX_JOBS"),
    "too large": (lambda: batch([noop(), echo("x" * 1000)]), LimitExceeded, "MAX_PAYLOAD"),
}
WAYS = {
    "dispatch": lambda work, **options: work.dispatch(**options),
    "dispatch_sync": lambda work, **options: work.dispatch_sync(**options),
    "dispatch_many": lambda work: dispatch_many([noop(), work]),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("mistake", BAD_WORK)
def test_bad_work_is_refused_with_nothing_stored(settings, mistake, way):
    settings.JOBFLOW = {"MAX_JOBS": 50, "MAX_PAYLOAD": 1000}
    build, error, text = BAD_WORK[mistake]
    with pytest.raises(error, match=text):
        WAYS[way](build())
    assert not Node.objects.exists()


def test_a_generator_that_was_read_elsewhere_is_not_an_empty_batch():
    jobs = (noop() for _ in range(2))
    work = batch(jobs)
    list(jobs)
    with pytest.raises(DispatchError, match="spent"):
        work.dispatch()


def test_a_pipeline_built_from_a_list_can_be_dispatched_again(drain):
    work = chain([note("a")]).then(note("b"))
    assert work.dispatch() != work.dispatch()
    drain()
    assert sorted(written()) == list("aabb")


@pytest.mark.parametrize("way", ["dispatch", "dispatch_sync"])
@pytest.mark.parametrize("size", [0, 1, 50])
def test_a_used_id_is_refused_and_the_callers_transaction_goes_on(way, size):
    first = noop().dispatch()
    with transaction.atomic():
        write("before")
        with pytest.raises(DispatchError, match=str(first.id)):
            WAYS[way](batch([noop()] * size), id=first.id)
        write("after")
    assert (written(), Node.objects.count()) == (["before", "after"], 1)
    assert first.refresh().status == "waiting"


@pytest.mark.django_db(transaction=True)
def test_a_used_id_is_refused_outside_a_transaction():
    first = noop().dispatch()
    with pytest.raises(DispatchError, match="already belongs"):
        batch([noop()] * 50).dispatch(id=first.id)
    assert Node.objects.count() == 1


@pytest.mark.parametrize("spell", [lambda id: id, str, lambda id: f" {id.hex.upper()}\n"])
def test_a_chosen_id_is_the_runs(spell):
    chosen = uuid4()
    assert chain([noop()]).dispatch(id=spell(chosen)).id == watch(spell(chosen)).id == chosen


@pytest.mark.parametrize("id", ["", "order-7", 7])
def test_an_id_must_be_a_uuid(id):
    with pytest.raises(DispatchError, match="must be a UUID"):
        noop().dispatch(id=id)


def test_only_a_signed_in_user_is_an_owner(django_user_model):
    user = django_user_model.objects.create(username="ada")
    assert noop().dispatch(owner=user).refresh().node.owner_key == str(user.pk)
    assert noop().dispatch(owner=AnonymousUser()).refresh().node.owner_key is None


def test_dispatch_many_returns_ids_in_order(drain):
    twin = echo(2).using(unique=True)
    ids = dispatch_many(iter([echo(0), chain([echo(1)]), twin, batch([]), twin, echo(5)]))
    drain()
    assert all(isinstance(id, UUID) for id in ids)
    assert [watch(id).result for id in ids] == [0, 1, 2, [], 2, 5]
    assert ids[2] == ids[4]
    assert dispatch_many([]) == []


@pytest.mark.parametrize("jobs", [noop(), "noop", [noop], None])
def test_dispatch_many_needs_an_iterable_of_jobs(jobs):
    with pytest.raises(DefinitionError, match="dispatch_many"):
        dispatch_many(jobs)


def test_adispatch_returns_a_run_that_async_code_can_read(drain):
    async def view():
        run = await chain([note("a")], name="Async").adispatch()
        return run, (run.name, run.status, run.is_finished, run.progress)

    run, seen = async_to_sync(view)()
    drain()
    assert (seen, run.refresh().result) == (("Async", "waiting", False, 0), "a")


def tickets_seen_by_others():
    def count():
        try:
            return Ticket.objects.count()
        finally:
            connections.close_all()

    with ThreadPoolExecutor(1) as thread:
        return thread.submit(count).result()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("size", [1, 50])
@pytest.mark.parametrize("commits", [True, False])
def test_dispatch_joins_the_callers_transaction(size, commits):
    with transaction.atomic():
        batch([noop()] * size).dispatch()
        assert tickets_seen_by_others() == 0
        transaction.set_rollback(not commits)
    assert tickets_seen_by_others() == size * commits
    assert Node.objects.exists() == commits


@pytest.mark.django_db(transaction=True)
def test_on_another_database_dispatch_waits_for_the_callers_commit(processes):
    keys = ("ENGINE", "NAME", "USER", "PASSWORD", "HOST", "PORT")
    databases = {
        "default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"},
        "queue": {key: connection.settings_dict[key] for key in keys},
    }
    settings = {"DATABASES": databases, "DATABASE_ROUTERS": ["tests.engine.routed.Router"]}
    script = "from tests.engine.routed import main; main()"
    process = processes.manage("shell", "-c", script, settings=settings)
    assert process.wait() == 0
    assert json.loads(process.output().splitlines()[-1]) == {
        "before the commit": 0,
        "after the commit": 2,
        "after a rollback": 2,
        "atomic": "DispatchError",
    }
