"""Single values that JSON has no type for."""

import base64
import contextlib
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import MAX_EMAX, MAX_PREC, MIN_EMIN, Context, Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any, Literal
from uuid import UUID
from zoneinfo import ZoneInfo

import msgspec
from django.utils.functional import Promise

from django_jobflow.definition.codec.plain import dump_text
from django_jobflow.definition.codec.shape import Rows, Shape, Unfit, expect, refuse

_EXACT = Context(prec=MAX_PREC, Emax=MAX_EMAX, Emin=MIN_EMIN)


class Textual(Shape):
    """A value that is stored as a string."""

    def __init__(
        self, accepts: tuple[type, ...], write: Callable[[Any], str], read: Callable[[str], Any]
    ) -> None:
        self._accepts = accepts
        self._write = write
        self._read = read

    def dump(self, value: Any) -> Any:
        if not isinstance(value, self._accepts):
            raise refuse(value, self._accepts[0].__name__)
        return self._write(value)

    def load(self, data: Any, rows: Rows) -> Any:
        return self._read(expect(data, str))


def _write_datetime(value: datetime) -> str:
    zone = value.tzinfo.key if isinstance(value.tzinfo, ZoneInfo) else None
    return f"{value.isoformat()}[{zone}]" if zone else value.isoformat()


def _read_datetime(text: str) -> datetime:
    stamp, _, zone = text.removesuffix("]").partition("[")
    value = datetime.fromisoformat(stamp)
    if zone:
        # If the zone's rules have changed since, the stored offset keeps the instant.
        for fold in (0, 1):
            zoned = value.replace(tzinfo=ZoneInfo(zone), fold=fold)
            if zoned.utcoffset() == value.utcoffset():
                return zoned
    return value


def _canonical_datetime(value: datetime) -> str:
    if value.utcoffset() is not None:
        with contextlib.suppress(OverflowError):
            value = value.astimezone(UTC)
    return value.isoformat()


def _write_date(value: date) -> str:
    if isinstance(value, datetime):
        raise refuse(value, "date", "Pass its .date(), or annotate it as a datetime.")
    return value.isoformat()


def _write_timedelta(value: timedelta) -> str:
    return str(msgspec.to_builtins(timedelta(value.days, value.seconds, value.microseconds)))


def _write_decimal(value: Decimal | int) -> str:
    number = Decimal(value)
    if number.is_nan():
        raise Unfit("NaN is not equal to itself. Use None.")
    return str(number)


def _canonical_decimal(value: Decimal | int) -> str:
    return str(Decimal(_write_decimal(value)).normalize(_EXACT) or 0)


def _write_bytes(value: bytes) -> str:
    return base64.b64encode(bytes(value)).decode()


def textual(kind: type, canonical: bool) -> Shape | None:
    if kind is datetime:
        write = _canonical_datetime if canonical else _write_datetime
        return Textual((datetime,), write, _read_datetime)
    if kind is date:
        return Textual((date,), _write_date, date.fromisoformat)
    if kind is time:
        return Textual((time,), time.isoformat, time.fromisoformat)
    if kind is timedelta:
        return Textual((timedelta,), _write_timedelta, lambda t: msgspec.convert(t, timedelta))
    if kind is Decimal:
        return Textual((Decimal, int), _canonical_decimal if canonical else _write_decimal, Decimal)
    if kind is UUID:
        return Textual((UUID,), str, UUID)
    if kind in (bytes, bytearray):
        accepts = (bytes, bytearray, memoryview)
        return Textual(accepts, _write_bytes, lambda t: kind(base64.b64decode(t, validate=True)))
    if issubclass(kind, PurePath):
        return Textual((kind,), lambda path: dump_text(str(path)), kind)
    return None


class Member(Shape):
    """An enum member, stored by value; by name if the values are not strings or integers."""

    def __init__(self, kind: type[Enum]) -> None:
        self._kind = kind
        self._by_value = all(type(each.value) in (str, int) for each in kind.__members__.values())

    def dump(self, value: Any) -> Any:
        # A model's choice field holds the bare value, which equals its member.
        with contextlib.suppress(ValueError, TypeError):
            if isinstance(value, self._kind | str | int) and (member := self._kind(value)) == value:
                return member.value if self._by_value else member.name
        raise refuse(value, f"a member of {self._kind.__name__}")

    def load(self, data: Any, rows: Rows) -> Any:
        return self._kind(data) if self._by_value else self._kind[data]


class Choice(Shape):
    """A `Literal`."""

    def __init__(self, choices: tuple[Any, ...]) -> None:
        self._choices = [(choice, _stored_choice(choice)) for choice in choices]
        self._wanted = f"one of {', '.join(map(repr, choices))}"
        if all(type(choice) is str for choice in choices):
            self.plain = Literal[choices]

    def dump(self, value: Any) -> Any:
        value = str(value) if isinstance(value, Promise) else value
        equal = [pair for pair in self._choices if pair[0] == value]
        if not equal:
            raise refuse(value, self._wanted)
        return min(equal, key=lambda pair: type(pair[0]) is not type(value))[1]

    def load(self, data: Any, rows: Rows) -> Any:
        for choice, stored in self._choices:
            if type(stored) is type(data) and stored == data:
                return choice
        raise refuse(data, self._wanted)


def _stored_choice(choice: Any) -> Any:
    if isinstance(choice, Enum):
        return {"member": choice.name}
    return {"bytes": _write_bytes(choice)} if isinstance(choice, bytes) else choice
