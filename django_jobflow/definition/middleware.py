"""Code that runs around every job, and carries context to it from the dispatch."""

import functools
import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from typing import Any

import msgspec
from django.utils import translation
from django.utils.module_loading import import_string

from django_jobflow.conf import conf
from django_jobflow.errors import EncodingError


class Middleware:
    """Subclass this, and list the class in JOBFLOW["MIDDLEWARE"]. The first is the outermost."""

    def capture(self) -> Any:
        """Called at dispatch. Return a JSON value to store with each job, or None."""
        return None

    def wrap(self, captured: Any) -> AbstractContextManager[Any]:
        """Return a context manager to run the job in. `captured` may be None."""
        return nullcontext()


class LanguageMiddleware(Middleware):
    """Runs each job in the language that was active at its dispatch."""

    def capture(self) -> str | None:
        return translation.get_language()

    def wrap(self, captured: Any) -> AbstractContextManager[Any]:
        return translation.override(captured) if captured else nullcontext()


@functools.cache
def _instance(path: str) -> Middleware:
    middleware: Middleware = import_string(path)()
    return middleware


def capture() -> dict[str, Any] | None:
    captured = {}
    for path in conf().MIDDLEWARE:
        if (value := _instance(path).capture()) is not None:
            try:
                captured[path] = msgspec.json.decode(json.dumps(value))
            except (TypeError, ValueError, msgspec.DecodeError) as error:
                raise EncodingError(f"{path}.capture() must return JSON values: {error}") from None
    return captured or None


@contextmanager
def around(captured: dict[str, Any] | None) -> Iterator[None]:
    """Middleware may replace the job's exception, but not hide it."""
    raised = None
    with ExitStack() as stack:
        for path in conf().MIDDLEWARE:
            stack.enter_context(_instance(path).wrap((captured or {}).get(path)))
        try:
            yield
        except BaseException as error:
            raised = error
            raise
    if raised is not None:
        raise raised
