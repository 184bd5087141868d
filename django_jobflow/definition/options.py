"""A job's options: their checks, their stored form and their defaults."""

import difflib
import random
import re
from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Any

import msgspec

from django_jobflow.errors import DefinitionError

LONGEST_DURATION = 100 * 365.25 * 86400
_LARGEST_INT = 2**31 - 1
_RATE = re.compile(r"(\d{1,9})\s*(?:/|per\s)\s*(\d{1,9}(?:\.\d+)?)?\s*([a-z]+)")
_UNITS = {
    spelling: length
    for spellings, length in (
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", 86400),
    )
    for spelling in spellings.split()
}


def _wrong(what: str, value: object, wanted: str) -> DefinitionError:
    return DefinitionError(f"{what} is {value!r:.120}. Use {wanted}.")


def _number(value: object, what: str, most: float, wanted: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= most:
        raise _wrong(what, value, wanted)
    return float(value)


def _whole(value: object, what: str, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not least <= value <= _LARGEST_INT:
        raise _wrong(what, value, f"a whole number from {least} to {_LARGEST_INT}")
    return int(value)


def seconds(value: object, what: str) -> float:
    """Read a duration; an error calls it `what`."""
    if isinstance(value, timedelta):
        value = value.total_seconds()
    wanted = "a number of seconds or a timedelta, from zero to 100 years"
    return _number(value, what, LONGEST_DURATION, wanted)


class Exponential(msgspec.Struct, frozen=True):
    base: float
    cap: float
    jitter: float

    def delay_after(self, try_index: int) -> float:
        # A float overflows at 2 ** 1024; any cap is reached long before.
        delay = min(self.cap, self.base * 2.0 ** min(try_index - 1, 900))
        return delay * (1 - self.jitter * random.random())


def exponential(
    base: float | timedelta = 10, cap: float | timedelta | None = None, jitter: float = 0.1
) -> Exponential:
    """A backoff that starts at `base` and doubles up to `cap` (an hour, or `base` if longer).

    Each delay is shortened at random by up to the fraction `jitter`; True means 1.
    """
    first = seconds(base, "base")
    last = max(first, 3600.0) if cap is None else seconds(cap, "cap")
    if last < first:
        raise _wrong("cap", cap, f"a duration no shorter than base ({base})")
    share = int(jitter) if isinstance(jitter, bool) else jitter
    return Exponential(first, last, _number(share, "jitter", 1, "a fraction from 0 to 1"))


class Options(msgspec.Struct, frozen=True):
    """A `queue` or `priority` of None is not named, so the enclosing default applies."""

    queue: str | None = None
    priority: int | None = None
    max_retries: int = 0
    backoff: float | tuple[float, ...] | Exponential = 600.0
    timeout: float | None = None
    expires_after: float | None = None
    atomic: bool = False
    rerun_if_lost: bool = True
    weight: float = 1.0
    unique: bool = False
    concurrency: int | None = None
    rate_limit: tuple[int, float] | None = None

    def delay_after(self, try_index: int) -> float:
        """The seconds to wait once this try, counted from 1, has failed."""
        backoff, try_index = self.backoff, max(try_index, 1)
        if isinstance(backoff, Exponential):
            return backoff.delay_after(try_index)
        if isinstance(backoff, tuple):
            return backoff[min(try_index, len(backoff)) - 1]
        return backoff


def queue_name(value: object, what: str = "queue") -> str:
    name = value.strip() if isinstance(value, str) else ""
    if not 0 < len(name) <= 100 or "," in name or not name.isprintable():
        raise _wrong(what, value, "a name of 1 to 100 printable characters with no comma")
    return name


def _backoff(value: object, what: str) -> object:
    if isinstance(value, Exponential):
        return msgspec.structs.asdict(value)
    if isinstance(value, list | tuple) and value:
        return [seconds(item, f"{what}[{index}]") for index, item in enumerate(value)]
    if isinstance(value, int | float | timedelta):
        return seconds(value, what)
    raise _wrong(what, value, "a duration, a list of durations or exponential(base, cap, jitter)")


def _timeout(value: object, what: str) -> float:
    if length := seconds(value, what):
        return length
    raise _wrong(what, value, "a duration above zero, or None for no limit")


def _flag(value: object, what: str) -> bool:
    if isinstance(value, bool):
        return value
    raise _wrong(what, value, "True or False")


def _rate(value: object, what: str) -> list[float]:
    match = _RATE.fullmatch(value.strip().lower()) if isinstance(value, str) else None
    if match and match[3] in _UNITS:
        count, period = int(match[1]), float(match[2] or 1) * _UNITS[match[3]]
        if count and 0 < period <= LONGEST_DURATION:
            return [count, period]
    raise _wrong(what, value, 'a count and a period, such as "100/m", "3/10s" or "10/hour"')


_CHECKS: dict[str, Callable[[Any, str], Any]] = {
    "queue": queue_name,
    "priority": lambda value, what: _whole(value, what, -_LARGEST_INT),
    "max_retries": lambda value, what: max(0, _whole(value, what, -_LARGEST_INT)),
    "backoff": _backoff,
    "timeout": _timeout,
    "expires_after": seconds,
    "atomic": _flag,
    "rerun_if_lost": _flag,
    "weight": lambda value, what: _number(value, what, 1e6, "a number from 0 to 1,000,000"),
    "unique": _flag,
    "concurrency": lambda value, what: _whole(value, what, 1),
    "rate_limit": _rate,
}
_OPTIONAL = {field.name for field in msgspec.structs.fields(Options) if field.default is None}
_DECLARED_ONLY = ("name", "aliases")


def _unknown(key: str, value: object) -> DefinitionError:
    if key in _DECLARED_ONLY:
        return DefinitionError(f"{key} can only be given where the job is declared.")
    near = difflib.get_close_matches(key.lower(), [*_CHECKS, *_DECLARED_ONLY], n=1)
    fix = f"Did you mean {near[0]!r}?" if near else f"The options are {', '.join(_CHECKS)}."
    return DefinitionError(f"{key}={value!r:.120} is not an option. {fix}")


def normalise(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Check options as a user writes them, and return them as plain JSON."""
    stored = {}
    for key, value in keywords.items():
        if key not in _CHECKS:
            raise _unknown(key, value)
        stored[key] = None if value is None and key in _OPTIONAL else _CHECKS[key](value, key)
    return stored


def override(options: Options, stored: Mapping[str, Any]) -> Options:
    """Apply what `normalise` returned."""
    if not stored:
        return options
    return msgspec.convert({**msgspec.to_builtins(options), **stored}, Options)
