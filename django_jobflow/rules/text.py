"""Diagnostic text is made storable, never refused."""

import traceback

from django_jobflow.errors import Fail
from django_jobflow.rules.record import Error


def clean(value: object, limit: int) -> str:
    """Text with no NUL and no lone surrogate, cut in the middle to `limit` characters."""
    try:
        text = str(value)
    except Exception:
        text = f"<unprintable {type(value).__name__}>"
    text = _cut(text, limit).replace("\0", "\\x00").encode(errors="backslashreplace").decode()
    return _cut(text, limit)


def _cut(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    tail = (limit - 3) // 2
    return f"{text[: limit - 3 - tail]} … {text[-tail:]}"


def describe(error: BaseException) -> Error:
    parts = traceback.format_exception(error) if error.__traceback__ else []
    return Error(
        type=clean(type(error).__name__, 100),
        message=clean(error, 2_000),
        traceback=clean("".join(clean(part, 4_000) for part in parts), 20_000),
        public=isinstance(error, Fail),
        path=clean(f"{type(error).__module__}.{type(error).__qualname__}", 300),
    )
