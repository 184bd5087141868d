import asyncio
import os
import threading
from uuid import uuid4

import pytest
from asgiref.sync import sync_to_async
from channels.routing import URLRouter
from django.contrib.auth.models import Permission, User
from django.db import connections
from django.test import Client

from django_jobflow.routing import websocket_urlpatterns
from tests.browser import browser, page, require  # noqa: F401
from tests.processes import wait_for
from tests.watching.sockets import serving


@pytest.fixture
def ann(db):
    return User.objects.create_user("ann")


@pytest.fixture
def bob(db):
    return User.objects.create_user("bob")


@pytest.fixture
def staff(db):
    """Makes a member of staff who has the permissions for some actions."""

    def make(*actions):
        user = User.objects.create_user(f"staff-{'-'.join(actions)}", is_staff=True)
        names = [f"{action}_node" for action in actions]
        user.user_permissions.set(Permission.objects.filter(codename__in=names))
        return user

    return make


@pytest.fixture
def client_of(db):
    def make(user, **options):
        client = Client(**options)
        if user:
            client.force_login(user)
        return client

    return make


@pytest.fixture
def redis_layer():
    """A CHANNEL_LAYERS setting, with keys of its own in the Redis at REDIS_URL."""
    url = require(os.environ.get("REDIS_URL"), "REDIS_URL is not set.")
    hosts = [{"address": url, "socket_timeout": 15}]
    config = {"hosts": hosts, "prefix": f"test-{uuid4().hex}", "group_expiry": 120}
    return {"default": {"BACKEND": "channels_redis.core.RedisChannelLayer", "CONFIG": config}}


@pytest.fixture
def hub_ends(transactional_db):
    """Checks that the hub's thread ends with the last socket, before the tables are emptied."""
    yield
    wait_for(lambda: "jobflow-hub" not in [thread.name for thread in threading.enumerate()])
    asyncio.run(sync_to_async(connections.close_all)())  # Those of the consumers' shared thread.


@pytest.fixture
def open_socket(request, hub_ends):
    wrap = getattr(request, "param", lambda application: application)
    with serving(wrap(URLRouter(websocket_urlpatterns))) as open_socket:
        yield open_socket


class Gate:
    """Lets the work in `project.jobs` go as far as a test wants."""

    def __init__(self, folder):
        self.folder, self.path = folder, str(folder)
        folder.mkdir()

    def open_to(self, count):
        for item in range(count):
            (self.folder / str(item)).touch()


@pytest.fixture
def gate(tmp_path):
    return Gate(tmp_path / "gate")
