"""One WebSocket.

It is a plain ASGI application. A Channels consumer would open a channel for each socket, end with
any fault of the layer, and visit the thread that all consumers share for every frame.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any
from uuid import UUID

import msgspec

from django_jobflow.realtime import origin, signin
from django_jobflow.realtime.hub import hub
from django_jobflow.realtime.subscription import Subscription, encode
from django_jobflow.watching import access

logger = logging.getLogger("django_jobflow.watching")
Receive = Callable[[], Awaitable[dict[str, Any]]]
Send = Callable[[dict[str, Any]], Awaitable[None]]

MAX_FRAME = 1024  # characters
MAX_SUBSCRIPTIONS = 200
CLOSE_SIGNED_OUT = 4401
_REFUSALS = access.REFUSALS | {
    "bad_frame": 'Send {"subscribe": "<id>"} or {"unsubscribe": "<id>"} as JSON text.',
    "too_large": f"A frame may hold at most {MAX_FRAME:,} characters.",
    "too_many": f"A socket may watch at most {MAX_SUBSCRIPTIONS} runs.",
    "signed_out": "The sign-in has ended.",
}


class Request(msgspec.Struct):
    subscribe: str | None = None
    unsubscribe: str | None = None
    token: str | None = None


async def application(scope: dict[str, Any], receive: Receive, send: Send) -> None:
    if scope["type"] != "websocket":
        raise ValueError('websocket_urlpatterns belongs under "websocket" in ProtocolTypeRouter.')
    await receive()
    headers = {k.decode("latin1").lower(): v.decode("latin1") for k, v in scope.get("headers", ())}
    if not origin.is_trusted(headers):
        logger.warning(
            "Refused a socket from %.200r. If that site is yours, add it to CSRF_TRUSTED_ORIGINS.",
            headers["origin"],
        )
        return await send({"type": "websocket.close", "code": 4403, "reason": "Foreign origin."})
    sign_in = signin.identify(scope, headers.get("cookie", ""))
    with suppress(OSError):  # How an ASGI server says that the client has gone.
        await send({"type": "websocket.accept"})
        await Socket(sign_in, send).serve(receive)


class Socket:
    def __init__(self, sign_in: signin.SignIn, send: Send) -> None:
        self._sign_in, self._send = sign_in, send
        self._subscriptions: dict[UUID, Subscription] = {}
        # Holds no frames, so a slow client gets each run's latest state instead of a backlog.
        self._unsent: dict[UUID, Subscription] = {}
        self._news = asyncio.Event()

    async def serve(self, receive: Receive) -> None:
        tasks = [asyncio.create_task(self._read(receive)), asyncio.create_task(self._write())]
        try:
            await next(asyncio.as_completed(tasks))
        finally:
            for task in tasks:
                task.cancel()
            for run_id in list(self._subscriptions):
                self._unsubscribe(run_id)

    async def _read(self, receive: Receive) -> None:
        while (event := await receive())["type"] == "websocket.receive":
            await self._answer(event.get("text") or "")
            await asyncio.sleep(0)  # A flood of frames must not keep the other sockets waiting.

    async def _answer(self, text: str) -> None:
        if len(text) > MAX_FRAME:
            return await self._refuse("too_large")
        try:
            request = msgspec.json.decode(text, type=Request)
        except ValueError, RecursionError:
            request = Request()
        if (request.subscribe is None) == (request.unsubscribe is None):
            return await self._refuse("bad_frame")
        if request.subscribe is None:
            return self._unsubscribe(access.parse_id(request.unsubscribe))
        if not (run_id := access.parse_id(request.subscribe)):
            code = access.Viewer.of(None, request.token).refusal
            return await self._refuse(code, request.subscribe[:64])
        known = self._subscriptions.get(run_id)
        if known and known.token == request.token:
            return self._on_news(known)
        if not known and len(self._subscriptions) >= MAX_SUBSCRIPTIONS:
            return await self._refuse("too_many", run_id)
        self._unsubscribe(run_id)
        loop = asyncio.get_running_loop()
        new = Subscription(run_id, request.token, self._sign_in, loop, self._on_news)
        self._subscriptions[run_id] = new
        hub.add(new)

    def _unsubscribe(self, run_id: UUID | None) -> None:
        if run_id in self._subscriptions:
            self._unsent.pop(run_id, None)
            hub.remove(self._subscriptions.pop(run_id))

    def _on_news(self, subscription: Subscription) -> None:
        if self._subscriptions.get(subscription.run_id) is subscription:
            self._unsent[subscription.run_id] = subscription
            self._news.set()

    async def _write(self) -> None:
        while not self._sign_in.ended:
            if not self._unsent:
                await self._news.wait()
                self._news.clear()
                continue
            one = self._unsent.pop(next(iter(self._unsent)))
            if one.refusal:
                self._unsubscribe(one.run_id)
                await self._refuse(one.refusal, one.run_id)
            elif one.frame:
                await self._send({"type": "websocket.send", "text": one.frame})
        await self._refuse("signed_out")
        await self._send({"type": "websocket.close", "code": CLOSE_SIGNED_OUT})

    async def _refuse(self, code: str, run_id: UUID | str | None = None) -> None:
        frame = {"id": run_id, "error": code, "detail": str(_REFUSALS[code])}
        await self._send({"type": "websocket.send", "text": encode(frame)})
