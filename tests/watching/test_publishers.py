import asyncio
import os
import threading
from uuid import uuid4

import psutil
import pytest
from channels.layers import InMemoryChannelLayer, channel_layers
from django.core.cache import cache

from django_jobflow import batch, db, reporting
from django_jobflow.engine import events
from django_jobflow.models import Watch
from django_jobflow.realtime import hub
from django_jobflow.watching import layer, publishers, publishing
from django_jobflow.watching.publishers import CachePublisher, Changes, Publisher
from tests.app.jobs import echo, noop
from tests.processes import wait_for

pytestmark = pytest.mark.django_db(transaction=True)
CACHE = "django_jobflow.watching.publishers.CachePublisher"


class Calling(Publisher):
    def __init__(self, call):
        self.call = call

    def publish(self, changes):
        self.call(changes)


def calling(function):
    return {"BACKEND": f"{__name__}.Calling", "OPTIONS": {"call": function}}


class HangingLayer(InMemoryChannelLayer):
    async def group_add(self, *args):
        await asyncio.Event().wait()

    group_send = group_discard = group_add


class BrokenLayer(InMemoryChannelLayer):
    async def group_add(self, *args):
        raise ConnectionError("down")

    group_send = group_discard = group_add


def test_only_a_layer_that_crosses_processes_is_a_default(settings):
    assert not events.changed.receivers
    settings.CHANNEL_LAYERS = {"default": {"BACKEND": "channels.layers.InMemoryChannelLayer"}}
    assert not events.changed.receivers
    settings.CHANNEL_LAYERS = {"default": {"BACKEND": f"{__name__}.BrokenLayer"}}
    assert events.changed.receivers
    settings.JOBFLOW = {"PUBLISHERS": []}
    assert not events.changed.receivers


def test_the_cache_gets_the_final_snapshot_even_if_another_publisher_fails(settings, caplog):
    settings.JOBFLOW = {"PUBLISHERS": [calling(lambda changes: 1 / 0), CACHE]}
    for _ in range(2):
        run = batch([noop(), echo(1)]).dispatch_sync()
        wait_for(lambda run=run: cache.get(f"jobflow:{run.id}") == run.as_dict())
    assert cache.get(f"jobflow:{run.children[0].id}") is None
    assert caplog.text.count("Calling failed") == 1


def test_a_late_write_does_not_leave_an_old_snapshot_in_the_cache():
    run = noop().dispatch()
    late = Changes([db.key(run.id)])
    assert late.snapshots[0]["status"] == "waiting"
    run.cancel()
    CachePublisher(prefix="late:").publish(late)
    assert cache.get(f"late:{run.id}")["status"] == "cancelled"


def test_a_stuck_publisher_holds_up_nothing_and_keeps_only_the_newest(settings):
    heard, unstuck = [], threading.Event()
    stuck = calling(lambda changes: (heard.append(changes), unstuck.wait(60)))
    settings.JOBFLOW = {"PUBLISHERS": [stuck]}
    assert noop().dispatch_sync().status == "succeeded"
    wait_for(lambda: heard)
    for _ in range(300):
        events.changed.send(None, ids=[uuid4().hex for _ in range(100)])
    last = noop().dispatch_sync()
    unstuck.set()
    publishing.finish()
    [_, changes] = heard
    assert len(changes.ids) <= publishing.MAX_PENDING
    assert not changes.complete
    assert changes.snapshots == [last.as_dict()]


@pytest.mark.parametrize(
    "backend",
    ["channels.layers.InMemoryChannelLayer", f"{__name__}.HangingLayer", f"{__name__}.BrokenLayer"],
)
def test_progress_arrives_whatever_is_wrong_with_the_layer(
    open_socket, ann, monkeypatch, settings, backend
):
    monkeypatch.setattr(layer, "PATIENCE", 0.2)
    settings.CHANNEL_LAYERS = {"default": {"BACKEND": backend}}
    run, peer = Watch.objects.start("Import", owner=ann), open_socket(ann)
    peer.subscribe(run)
    with reporting(run.id) as watcher:
        watcher.progress(40)
        peer.until(progress=40)
    peer.until(status="succeeded")


@pytest.fixture
def pushes_only(monkeypatch):
    for name in ("POLL_EVERY", "REREAD_EVERY", "RECHECK_EVERY"):
        monkeypatch.setattr(hub, name, 1000)


def test_redis_pushes_arrive_with_no_polling(pushes_only, open_socket, ann, settings, redis_layer):
    settings.CHANNEL_LAYERS = redis_layer
    run, peer = Watch.objects.start("Import", owner=ann), open_socket(ann)
    peer.subscribe(run)
    with reporting(run.id) as watcher:
        for done in (10, 20):
            watcher.progress(done)
            peer.until(progress=done)
    peer.until(status="succeeded")
    wide = batch([noop()] * (layer.MAX_IDS + 1)).dispatch(owner=ann)
    peer.subscribe(wide)
    wide.cancel()
    peer.until(status="cancelled")


def test_a_dropped_push_is_not_the_last_word(open_socket, ann, monkeypatch, settings, redis_layer):
    settings.CHANNEL_LAYERS = redis_layer
    monkeypatch.setattr(layer.ChannelsPublisher, "publish", lambda self, changes: None)
    joined = threading.Event()
    monkeypatch.setattr(hub.hub, "_on_push", lambda ids: joined.set())
    run, peer = noop().dispatch(owner=ann), open_socket(ann)
    peer.subscribe(run)
    assert joined.wait(30)
    run.cancel()
    peer.until(status="cancelled")


def test_ten_thousand_pushes_open_no_more_connections(settings, redis_layer):
    settings.CHANNEL_LAYERS = redis_layer
    publisher, changes = publishers.make(publishers.CHANNELS), Changes([uuid4().hex])
    publisher.publish(changes)
    before = psutil.Process().num_fds()
    for _ in range(10_000):
        publisher.publish(changes)
    assert psutil.Process().num_fds() <= before
    publisher.close()


FORK_AND_EXIT = """
import os, sys, django
django.setup()
from django_jobflow.engine.events import changed
changed.send(None, ids=["before"])
if child := os.fork():
    os.waitpid(child, 0)
changed.send(None, ids=["parent" if child else "child"])
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="There is no fork here.")
def test_a_parent_and_its_fork_publish_their_last_changes_quietly(processes, settings, redis_layer):
    settings.CHANNEL_LAYERS = redis_layer
    listener = channel_layers.make_backend("default")
    asyncio.run(listener.group_add(layer.GROUP, "ears"))
    script = processes.python("-c", FORK_AND_EXIT, settings={"CHANNEL_LAYERS": redis_layer})
    assert script.wait() == 0
    assert [line for line in script.output().splitlines() if "fork()" not in line] == []
    heard = []
    while "parent" not in heard:
        heard += asyncio.run(asyncio.wait_for(listener.receive("ears"), 10))["ids"]
    assert sorted(heard) == ["before", "child", "parent"]
