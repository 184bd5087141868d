"""Values that JSON holds as they are."""

import math
from collections.abc import Callable
from types import NoneType
from typing import Any

import msgspec
from django.utils.datastructures import MultiValueDict
from django.utils.functional import Promise

from django_jobflow.definition.codec.shape import Rows, Shape, Unfit, refuse


def dump_text(value: Any) -> str:
    if isinstance(value, Promise):
        value = str(value)
    if not isinstance(value, str):
        raise refuse(value, "str")
    # str() would keep a SafeString, and give the name of a (str, Enum) member.
    text = str.__str__(value)
    if not text.isascii():
        try:
            text.encode()
        except UnicodeEncodeError:
            raise Unfit("the text holds a lone surrogate. Pass it as bytes.") from None
    return text


def _dump_int(value: Any) -> int:
    if not isinstance(value, int):
        raise refuse(value, "int")
    if value.bit_length() > 14_000:
        raise Unfit("the number has too many digits.")
    return int(value)


def _dump_float(value: Any) -> float:
    if isinstance(value, float):
        if not math.isfinite(value):
            raise Unfit(f"JSON has no {value}. Use None.")
        return float(value)
    if isinstance(value, int) and value.bit_length() < 1024 and float(value) == value:
        return float(value)
    raise refuse(value, "float")


def _dump_bool(value: Any) -> bool:
    if isinstance(value, int) and value in (0, 1):
        return bool(value)
    raise refuse(value, "bool")


def _dump_none(value: Any) -> None:
    if value is not None:
        raise refuse(value, "None")


PRIMITIVES: dict[Any, Callable[[Any], Any]] = {
    NoneType: _dump_none,
    bool: _dump_bool,
    int: _dump_int,
    float: _dump_float,
    str: dump_text,
}


def _canonical_number(number: Any) -> Any:
    return int(number) if type(number) is float and number.is_integer() else number


class Primitive(Shape):
    def __init__(self, kind: type, canonical: bool) -> None:
        self.plain = kind
        self.verbatim = None if kind is float else kind
        self._dump = PRIMITIVES[kind]
        self._canonical = canonical

    def dump(self, value: Any) -> Any:
        data = self._dump(value)
        return _canonical_number(data) if self._canonical else data

    def load(self, data: Any, rows: Rows) -> Any:
        return data if type(data) is self.plain else msgspec.convert(data, self.plain)


class Json(Shape):
    """A value with no annotation: nothing says how to rebuild it, so it must be plain JSON."""

    plain = Any

    def __init__(self, canonical: bool) -> None:
        self._canonical = canonical

    def dump(self, value: Any) -> Any:
        for kind, dump in PRIMITIVES.items():
            if isinstance(value, kind):
                return _canonical_number(dump(value)) if self._canonical else dump(value)
        if isinstance(value, Promise):
            return dump_text(value)
        if isinstance(value, list):
            return [self._inside(index, item) for index, item in enumerate(value)]
        if isinstance(value, dict | frozendict) and not isinstance(value, MultiValueDict):
            return {_key(key): self._inside(key, item) for key, item in value.items()}
        raise refuse(value, "plain JSON", "Annotate its type, so that it can be rebuilt.")

    def _inside(self, key: object, item: Any) -> Any:
        try:
            return self.dump(item)
        except Unfit as unfit:
            raise unfit.at(f"[{key!r:.40}]") from None

    def load(self, data: Any, rows: Rows) -> Any:
        return data


def _key(key: object) -> str:
    if not isinstance(key, str | Promise):
        raise refuse(key, "str keys", "Annotate the key type, as in dict[int, str].")
    return dump_text(key)


class Shortcut(Shape):
    """Leaves a plain container to msgspec, and proves by reading it back that nothing is lost.

    Only a value that fails the proof is walked in Python, to convert it or say what is wrong.
    """

    def __init__(self, walker: Shape) -> None:
        self.plain = walker.plain
        self._walker = walker
        self._decode = msgspec.json.Decoder(walker.plain).decode

    def dump(self, value: Any) -> Any:
        if not isinstance(value, MultiValueDict):
            try:
                encoded = msgspec.json.encode(value)
                if self._decode(encoded) == value:
                    return msgspec.Raw(encoded)
            except TypeError, ValueError, ArithmeticError, msgspec.MsgspecError:
                pass
        return self._walker.dump(value)

    def load(self, data: Any, rows: Rows) -> Any:
        return msgspec.convert(data, self.plain)
