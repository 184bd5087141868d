"""Hears the workers' pushes, on one channel for the whole server process."""

import asyncio
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

from django_jobflow.watching import publishers
from django_jobflow.watching.layer import GROUP, PATIENCE, ChannelsPublisher

logger = logging.getLogger("django_jobflow.watching")
REJOIN_EVERY = 60  # seconds. A layer forgets its groups, after a day or when Redis is emptied.


class Listener:
    def __init__(self, on_push: Callable[[set[UUID] | None], None]) -> None:
        """`on_push` gets the ids that changed, or None if any may have."""
        self.hearing = False
        self._on_push = on_push
        self._stop = threading.Event()
        self._warned = False

    def start(self) -> None:
        threading.Thread(target=self._run, name="jobflow-listener", daemon=True).start()

    def stop(self) -> None:
        self._stop.set()

    def _run(self) -> None:
        for entry in publishers.configured():
            if isinstance(publisher := publishers.make(entry), ChannelsPublisher):
                return asyncio.run(self._until_stopped(publisher.layer))
            publisher.close()

    async def _until_stopped(self, layer: Any) -> None:
        channel = await layer.new_channel()
        listening = asyncio.create_task(self._listen(layer, channel))
        while not self._stop.is_set():
            await asyncio.sleep(0.25)
        listening.cancel()
        with suppress(Exception):
            await asyncio.wait_for(layer.group_discard(GROUP, channel), PATIENCE)

    async def _listen(self, layer: Any, channel: str) -> None:
        while not self._stop.is_set():
            try:
                await asyncio.wait_for(layer.group_add(GROUP, channel), PATIENCE)
                self.hearing = True
                self._on_push(None)
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._receive(layer, channel), REJOIN_EVERY)
            except Exception as error:
                if not self._warned:
                    logger.warning("The channel layer failed, so progress is polled: %r", error)
                self.hearing, self._warned = False, True
                await asyncio.sleep(1)

    async def _receive(self, layer: Any, channel: str) -> None:
        while not self._stop.is_set():
            ids = (await layer.receive(channel))["ids"]
            self._on_push(None if ids is None else set(map(UUID, ids)))
