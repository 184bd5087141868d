"""Who is behind a socket, and whether they still are."""

import logging
import math
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, parse_cookie
from django.utils import timezone

from django_jobflow.db.queries import pages

logger = logging.getLogger("django_jobflow.watching")


@dataclass(eq=False)
class SignIn:
    user: Any = None
    session_key: str | None = None
    ended: bool = False
    checked_at: float = field(default_factory=time.monotonic)


class _Copy(dict[str, Any]):
    """Keeps `get_user` from changing the session: a socket cannot send the new cookie."""

    def flush(self) -> None:
        pass

    cycle_key = flush


def identify(scope: Mapping[str, Any], cookie: str) -> SignIn:
    """Take the user from the project's middleware or, if it has none, from the session cookie.

    The hub reads that session later. A database connection for each socket would make the crowd
    that returns after a restart wait in line.
    """
    if "user" in scope:
        user, session = scope["user"], scope.get("session")
        if session is not None and session.accessed and auth.SESSION_KEY in session:
            return SignIn(user, session.session_key)
        return SignIn(user)
    key = parse_cookie(cookie).get(settings.SESSION_COOKIE_NAME)
    if not key or not apps.is_installed("django.contrib.auth"):
        return SignIn()
    return SignIn(None, key, checked_at=-math.inf)


def _load(sign_in: SignIn) -> None:
    request: Any = HttpRequest()
    try:
        request.session = _Copy(_store()(sign_in.session_key).items())
        sign_in.user = auth.get_user(request)
    except Exception as error:  # One bad cookie must not stop the round for everyone.
        logger.warning("Could not read a socket's session: %r", error)
        sign_in.ended = True


def recheck(sign_ins: Collection[SignIn]) -> None:
    """End those who logged out, were deactivated or changed password. Reload the others."""
    held = [one for one in sign_ins if hasattr(one.user, "get_session_auth_hash")]
    if held:
        sessions = _live_sessions({one.session_key for one in held if one.session_key})
        users = auth.get_user_model()._default_manager.in_bulk({one.user.pk for one in held})
    for one in held:
        user = users.get(one.user.pk)
        one.ended = one.ended or not (
            user
            and user.is_active
            and user.password == one.user.password
            and (one.session_key is None or one.session_key in sessions)
        )
        one.user = None if one.ended else user
    for one in sign_ins:
        if one.checked_at == -math.inf:
            _load(one)
        one.checked_at = time.monotonic()


def _store() -> Any:
    return import_module(settings.SESSION_ENGINE).SessionStore


def _live_sessions(keys: set[str]) -> set[str]:
    store = _store()
    if not hasattr(store, "get_model_class"):
        return {key for key in keys if auth.SESSION_KEY in store(key)}
    live = store.get_model_class().objects.filter(expire_date__gt=timezone.now())
    found = (live.filter(pk__in=page).values_list("pk", flat=True) for page in pages(list(keys)))
    return {key for page in found for key in page}
