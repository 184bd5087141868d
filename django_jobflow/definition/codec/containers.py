"""Lists, tuples, sets, dicts and unions."""

from collections.abc import Iterable, Sequence
from types import GenericAlias, NoneType
from typing import Any, Literal, NamedTuple, Union, get_origin, is_typeddict

import msgspec
from django.utils.datastructures import MultiValueDict

from django_jobflow.definition.codec.shape import Rows, Shape, Unfit, expect, refuse

sorted_json = msgspec.json.Encoder(order="sorted").encode


def _dump_at(key: object, shape: Shape, value: Any) -> Any:
    try:
        return shape.dump(value)
    except Unfit as unfit:
        raise unfit.at(f"[{key!r:.40}]" if isinstance(key, str | int) else "[...]") from None


class Items(Shape):
    """A list, set, frozenset or tuple of any length."""

    def __init__(self, kind: type, item: Shape, canonical: bool) -> None:
        unordered = kind in (set, frozenset)
        self._kind = kind
        self._accepts: Any = (set, frozenset) if unordered else kind
        self._item = item
        self._sort = canonical and unordered
        if kind is list and item.plain is not None:
            self.plain = GenericAlias(list, item.plain)

    def dump(self, value: Any) -> Any:
        if not isinstance(value, self._accepts):
            raise refuse(value, self._kind.__name__)
        data = [_dump_at(index, self._item, item) for index, item in enumerate(value)]
        return sorted(data, key=sorted_json) if self._sort else data

    def load(self, data: Any, rows: Rows) -> Any:
        return self._kind([self._item.load(item, rows) for item in expect(data, list)])

    def parts(self, data: Any) -> Iterable[tuple[Shape, Any]]:
        return ((self._item, item) for item in expect(data, list))


class Positions(Shape):
    """A tuple with a type for each position."""

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self._shapes = shapes

    def dump(self, value: Any) -> Any:
        if not isinstance(value, tuple) or len(value) != len(self._shapes):
            raise refuse(value, f"a tuple of {len(self._shapes)}")
        return [_dump_at(index, shape, value[index]) for index, shape in enumerate(self._shapes)]

    def load(self, data: Any, rows: Rows) -> Any:
        return tuple(shape.load(item, rows) for shape, item in self.parts(data))

    def parts(self, data: Any) -> Iterable[tuple[Shape, Any]]:
        return zip(self._shapes, expect(data, list), strict=True)


class Entries(Shape):
    """A dict: a JSON object if its keys are strings, otherwise a list of pairs."""

    def __init__(self, kind: type, key: Shape, item: Shape, canonical: bool) -> None:
        self._is_frozen = kind is frozendict
        self._key = key
        self._item = item
        self._is_object = key.plain is str
        self._sort = canonical
        if self._is_object and item.plain is not None and not self._is_frozen:
            self.plain = GenericAlias(dict, (str, item.plain))

    def dump(self, value: Any) -> Any:
        if not isinstance(value, dict | frozendict) or isinstance(value, MultiValueDict):
            raise refuse(value, "dict")
        pairs = [(self._dump_key(k), _dump_at(k, self._item, item)) for k, item in value.items()]
        if self._is_object:
            return dict(pairs)
        return sorted(pairs, key=sorted_json) if self._sort else pairs

    def _dump_key(self, key: Any) -> Any:
        try:
            return self._key.dump(key)
        except Unfit as unfit:
            raise unfit.at(".keys()") from None

    def _pairs(self, data: Any) -> Any:
        return expect(data, dict).items() if self._is_object else expect(data, list)

    def load(self, data: Any, rows: Rows) -> Any:
        found = {self._key.load(k, rows): self._item.load(v, rows) for k, v in self._pairs(data)}
        return frozendict(found) if self._is_frozen else found

    def parts(self, data: Any) -> Iterable[tuple[Shape, Any]]:
        for key, item in self._pairs(data):
            yield self._key, key
            yield self._item, item


class Nullable(Shape):
    def __init__(self, inner: Shape) -> None:
        self._inner = inner
        self.verbatim = inner.verbatim
        if inner.plain is not None:
            self.plain = Any if inner.plain is Any else _union(inner.plain, NoneType)

    def dump(self, value: Any) -> Any:
        return None if value is None else self._inner.dump(value)

    def load(self, data: Any, rows: Rows) -> Any:
        return None if data is None else self._inner.load(data, rows)

    def parts(self, data: Any) -> Iterable[tuple[Shape, Any]]:
        return () if data is None else [(self._inner, data)]


class Alternative(NamedTuple):
    label: str
    kind: Any
    shape: Shape


class Either(Shape):
    """A union. Unless JSON itself tells the alternatives apart, it is stored as {label: value}."""

    def __init__(self, alternatives: Sequence[Alternative]) -> None:
        self._alternatives = alternatives
        self._shapes = {each.label: each.shape for each in alternatives}
        plains = [each.shape.plain for each in alternatives]
        kinds = {_json_kind(plain) for plain in plains}
        if len(kinds) == len(plains) and kinds <= {bool, int, float, str, list, dict}:
            self.plain = _union(*plains)

    def dump(self, value: Any) -> Any:
        kind = value.__class__
        nearest = None
        for each in sorted(self._alternatives, key=lambda each: each.kind is not kind):
            try:
                data = each.shape.dump(value)
            except Unfit as unfit:
                if nearest is None and each.kind is kind:
                    nearest = unfit
            else:
                return {each.label: data} if self.plain is None else data
        raise nearest or refuse(value, " or ".join(self._shapes))

    def load(self, data: Any, rows: Rows) -> Any:
        if self.plain is not None:
            return msgspec.convert(data, self.plain)
        [(shape, inner)] = self.parts(data)
        return shape.load(inner, rows)

    def parts(self, data: Any) -> Iterable[tuple[Shape, Any]]:
        if self.plain is not None:
            return ()
        return [(self._shapes[label], inner) for label, inner in expect(data, dict).items()]


def _union(*members: Any) -> Any:
    return Union[members]  # noqa: UP007


def _json_kind(plain: Any) -> Any:
    if is_typeddict(plain):
        return dict
    origin = get_origin(plain)
    return str if origin is Literal else origin or plain
