"""Pushes through a Channels layer. A push names runs, and web servers then read them."""

import asyncio
import selectors
import socket
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from django_jobflow.watching.publishers import Changes, Publisher

GROUP = "django_jobflow.changed"
MAX_IDS = 200  # A larger push says only that anything may have changed.
PATIENCE = 2.0  # seconds


class _Loop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        # An epoll object is shared with a forked child, whose clean-up would make this loop deaf.
        super().__init__(getattr(selectors, "PollSelector", selectors.SelectSelector)())

    async def getaddrinfo(self, host: Any, port: Any, **options: Any) -> Any:
        # The usual thread pool takes no work once the process is exiting.
        return socket.getaddrinfo(host, port, **options)


class ChannelsPublisher(Publisher):
    def __init__(self, alias: str = "default") -> None:
        from channels.layers import channel_layers

        if alias not in getattr(settings, "CHANNEL_LAYERS", {}):
            raise ImproperlyConfigured(f"CHANNEL_LAYERS has no {alias!r}")
        # An instance of its own, because a layer serves one event loop at a time.
        self.layer: Any = channel_layers.make_backend(alias)
        self._runner = asyncio.Runner(loop_factory=_Loop)

    def publish(self, changes: Changes) -> None:
        few = changes.complete and len(changes.keys) <= MAX_IDS
        message = {"type": "jobflow.changed", "ids": list(changes.keys) if few else None}
        self._runner.run(asyncio.wait_for(self.layer.group_send(GROUP, message), PATIENCE))

    def close(self) -> None:
        self._runner.close()
