"""One socket's interest in one run, and the frames that answer it."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

import msgspec

from django_jobflow.models import Node
from django_jobflow.realtime.signin import SignIn


@dataclass(eq=False)
class Subscription:
    """The hub's thread sets the last three fields, then has `loop` call `on_news`."""

    run_id: UUID
    token: str | None
    sign_in: SignIn
    loop: asyncio.AbstractEventLoop
    on_news: Callable[[Subscription], None]
    node: Node | None = None  # as last sent
    frame: str = ""  # the latest snapshot
    refusal: str = ""  # a code, once the subscription has ended


def encode(frame: object) -> str:
    return msgspec.json.encode(frame).decode()
