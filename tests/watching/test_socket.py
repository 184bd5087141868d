import asyncio
import json
import threading
from datetime import timedelta
from uuid import uuid4

import pytest
import time_machine
from channels.auth import AuthMiddlewareStack
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import OperationalError
from django.db.backends.utils import CursorWrapper
from django.db.models import F
from django.utils import timezone
from websockets.exceptions import ConnectionClosed, InvalidStatus

from django_jobflow import chain, dispatch_many, reporting
from django_jobflow.api import make_token
from django_jobflow.models import Node, Watch
from django_jobflow.realtime import consumer, hub, origin
from django_jobflow.watching import access
from tests.app.jobs import echo, noop
from tests.processes import wait_for

either_way = pytest.mark.parametrize(
    "open_socket", [lambda bare: bare, AuthMiddlewareStack], ids=["bare", "auth"], indirect=True
)


@pytest.fixture
def eager_rechecks(monkeypatch):
    monkeypatch.setattr(hub, "RECHECK_EVERY", 0.05)


@either_way
def test_one_socket_follows_many_runs_to_their_ends(open_socket, ann, drain):
    job, watch = echo("done").dispatch(owner=ann), Watch.objects.start("Import", owner=ann)
    peer = open_socket(ann)
    assert peer.subscribe(job) == job.refresh().as_dict()
    assert peer.subscribe(f" {watch.id.hex.upper()} ")["status"] == "waiting"
    with reporting(watch.id) as watcher:
        watcher.progress(4, 10, "Reading")
        peer.until(progress=40, last_message="Reading")
    peer.until(id=str(watch.id), status="succeeded")
    drain()
    assert peer.until(status="succeeded") == job.refresh().as_dict()
    assert peer.subscribe(job)["result"] == open_socket(ann).subscribe(job)["result"] == "done"


@either_way
def test_strangers_and_unknown_ids_get_the_same_not_found(open_socket, ann, bob, staff):
    run = chain([noop()]).dispatch(owner=ann)
    asked = [(bob, run.id), (None, run.id), (bob, run.children[0].id), (ann, uuid4()), (ann, "x")]
    for user, run_id in asked:
        refusal = {"id": str(run_id), "error": "not_found", "detail": "Run not found."}
        assert open_socket(user).subscribe(run_id, token=make_token(run.id)) == refusal
    assert open_socket(session="no-such-session").subscribe(run)["error"] == "not_found"
    assert open_socket(staff("view")).subscribe(run)["status"] == "waiting"


def test_a_cookie_that_the_database_refuses_disturbs_nobody(open_socket, ann):
    run, peer = noop().dispatch(owner=ann), open_socket(ann)
    peer.subscribe(run)
    refusal = open_socket(session='"abcdefgh\\000"').subscribe(run)
    assert refusal["error"] in ("not_found", "signed_out")
    run.cancel()
    peer.until(status="cancelled")


def test_a_pruned_run_ends_its_subscription(open_socket, ann):
    run, peer = noop().dispatch_sync(owner=ann), open_socket(ann)
    peer.subscribe(run)
    run.forget()
    assert peer.receive()["error"] == "not_found"


def test_a_token_works_until_it_expires(open_socket, eager_rechecks, monkeypatch):
    run, peer = noop().dispatch(), open_socket()
    with time_machine.travel(timezone.now() - timedelta(hours=23)):
        token = make_token(run.id)
    assert peer.subscribe(run)["error"] == "not_found"
    assert peer.subscribe(run, token=token)["status"] == "waiting"
    monkeypatch.setattr(access, "TOKEN_AGE", timedelta(hours=22))
    assert peer.receive()["error"] == "token_expired"


def test_bad_frames_are_refused_and_the_socket_goes_on(open_socket, ann):
    run, peer = noop().dispatch(owner=ann), open_socket(ann)
    bad = ["", "{", "[]", "null", "{}", '{"subscribe": 1}', '{"subscribe": "\\ud800"}', b"\xff"]
    bad += ['{"subscribe": "a", "token": []}', '{"a":' + "[" * 1000]
    for frame in bad:
        peer.connection.send(frame)
        assert peer.receive()["error"] == "bad_frame"
    assert peer.subscribe("x" * 500_000)["error"] == "too_large"
    assert peer.subscribe(run)["status"] == "waiting"


def test_subscriptions_are_limited_and_can_be_given_up(open_socket, ann, monkeypatch):
    monkeypatch.setattr(consumer, "MAX_SUBSCRIPTIONS", 1)
    first, second = (noop().dispatch(owner=ann) for _ in range(2))
    peer = open_socket(ann)
    peer.subscribe(first)
    assert peer.subscribe(second)["error"] == "too_many"
    peer.send(unsubscribe=str(first.id))
    assert peer.subscribe(second)["status"] == "waiting"
    first.cancel(), second.cancel()
    assert peer.receive()["id"] == str(second.id)


def test_a_foreign_origin_is_refused(open_socket, ann, caplog):
    with pytest.raises(InvalidStatus, match="403"):
        open_socket(ann, origin="https://other.test")
    assert "CSRF_TRUSTED_ORIGINS" in caplog.text


def test_which_origins_are_trusted(settings):
    settings.ALLOWED_HOSTS = ["*", ".site.test", "www.site.test"]
    settings.CSRF_TRUSTED_ORIGINS = ["https://*.app.test", "http://localhost:5173"]
    good = ["https://SITE.test", "https://www.site.test", "https://a.app.test"]
    good += ["http://localhost:5173"]
    bad = ["https://other.test", "https://user.site.test", "https://site.test:8443", "null", ""]
    bad += ["http://a.app.test", "https://notapp.test", "http://localhost:5174", "http://["]
    assert [o for o in good + bad if origin.is_trusted({"host": "site.test", "origin": o})] == good
    assert origin.is_trusted({"host": "site.test"})


@either_way
@pytest.mark.parametrize(
    "end",
    [
        lambda: Session.objects.all().delete(),
        lambda: User.objects.update(is_active=False),
        lambda: User.objects.update(password="another"),
    ],
    ids=["logout", "deactivation", "new password"],
)
def test_updates_stop_when_the_sign_in_ends(open_socket, ann, eager_rechecks, end):
    peer = open_socket(ann)
    peer.subscribe(noop().dispatch(owner=ann))
    end()
    assert peer.receive()["error"] == "signed_out"
    with pytest.raises(ConnectionClosed, match="4401"):
        peer.receive()


def test_a_logout_is_seen_in_cached_sessions_too(
    open_socket, ann, client_of, settings, monkeypatch
):
    settings.SESSION_ENGINE = "django.contrib.sessions.backends.cache"
    monkeypatch.setattr(hub, "RECHECK_EVERY", 0)
    client = client_of(ann)
    peer = open_socket(session=client.cookies["sessionid"].value)
    assert peer.subscribe(noop().dispatch(owner=ann))["status"] == "waiting"
    client.logout()
    assert peer.receive()["error"] == "signed_out"


def test_updates_stop_when_a_permission_is_taken_away(open_socket, ann, staff, eager_rechecks):
    operator = staff("view")
    peer = open_socket(operator)
    assert peer.subscribe(noop().dispatch(owner=ann))["status"] == "waiting"
    operator.user_permissions.clear()
    assert peer.receive()["error"] == "not_found"


class Faulty(access.AccessPolicy):
    def can_view(self, viewer, node, root):
        return viewer.user.username == "ann"


def test_a_policy_that_raises_refuses_only_that_subscription(open_socket, ann, settings):
    settings.JOBFLOW = {"ACCESS_POLICY": f"{__name__}.Faulty"}
    run = noop().dispatch()
    assert open_socket().subscribe(run)["error"] == "not_found"
    assert open_socket(ann).subscribe(run)["status"] == "waiting"


def test_a_subscription_outlives_a_database_error(open_socket, ann, monkeypatch):
    errors, read = [OperationalError("gone")], access.with_roots

    def fail_once(ids):
        if errors:
            raise errors.pop()
        return read(ids)

    monkeypatch.setattr(access, "with_roots", fail_once)
    assert open_socket(ann).subscribe(noop().dispatch(owner=ann))["status"] == "waiting"


def test_queries_do_not_grow_with_the_sockets(open_socket, ann, monkeypatch):
    rounds, execute, play = [0], CursorWrapper._execute, hub.Hub._round

    def counting(self, *args):
        rounds[-1] += threading.current_thread().name == "jobflow-hub"
        return execute(self, *args)

    def full_round(self, *due):
        rounds.append(0)
        play(self, True, True, True)

    peers = {run: open_socket(ann) for run in dispatch_many([noop()] * 20, owner=ann)}
    for run_id, peer in peers.items():
        peer.subscribe(run_id)
    monkeypatch.setattr(hub.Hub, "_round", full_round)
    wait_for(lambda: len(rounds) > 1)
    monkeypatch.setattr(CursorWrapper, "_execute", counting)
    wait_for(lambda: sum(rounds) > 3)
    Node.objects.update(version=F("version") + 1)
    for peer in peers.values():
        peer.until(version=2)
    assert max(rounds) == 3  # sessions, users and runs


async def test_a_slow_client_gets_the_latest_state_and_no_backlog(hub_ends):
    run = await noop().adispatch()
    incoming, sent = asyncio.Queue(), asyncio.Queue()
    unblocked = asyncio.Event()

    async def send(event):
        if "text" in event:
            sent.put_nowait(json.loads(event["text"])["version"])
            await unblocked.wait()

    frame = json.dumps({"subscribe": str(run.id), "token": make_token(run.id)})
    incoming.put_nowait({"type": "websocket.connect"})
    incoming.put_nowait({"type": "websocket.receive", "text": frame})
    serving = asyncio.create_task(consumer.application({"type": "websocket"}, incoming.get, send))
    assert await sent.get() == 1
    [subscription] = hub.hub._watched[run.id]
    for version in (2, 3, 4):
        await Node.objects.aupdate(version=version)
        await asyncio.to_thread(wait_for, lambda v=version: subscription.node.version == v)
    unblocked.set()
    assert await sent.get() == 4
    incoming.put_nowait({"type": "websocket.disconnect"})
    await serving
