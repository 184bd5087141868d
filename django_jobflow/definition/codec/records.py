"""Values with named fields: jobs, dataclasses, named tuples and typed dicts."""

import dataclasses
import typing
from collections.abc import Collection, Iterable
from typing import Any, NotRequired

import msgspec

from django_jobflow.definition.codec.shape import Rows, Shape, Unfit, expect, refuse

#: What reading stored data of another shape can raise.
MISREAD = (ValueError, TypeError, KeyError, ArithmeticError, msgspec.DecodeError)


class Fields(Shape):
    """A JSON object by field name. Loading skips a stored field that is no longer declared."""

    def __init__(self, cls: type[Any], shapes: dict[str, Shape], required: Collection[str]) -> None:
        self.cls = cls
        self._shapes = shapes
        self._required = frozenset(required)

    def plain_fields(self) -> Any:
        """The annotation under which msgspec reads all the fields at once, if it can."""
        if any(shape.plain is None for shape in self._shapes.values()):
            return None
        hints = {
            name: shape.plain if name in self._required else NotRequired[shape.plain]
            for name, shape in self._shapes.items()
        }
        typed_dict: Any = typing.TypedDict
        return typed_dict(self.cls.__name__, hints)

    def build(self, values: dict[str, Any]) -> Any:
        return self.cls(**values)

    def load(self, data: Any, rows: Rows) -> Any:
        if missing := self._required - expect(data, dict).keys():
            raise Unfit("it was not stored and has no default.").at(f".{min(missing)}")
        values = {}
        for name, shape in self._shapes.items():
            if name in data:
                try:
                    values[name] = shape.load(data[name], rows)
                except Unfit as unfit:
                    raise unfit.at(f".{name}") from None
                except MISREAD as error:
                    raise Unfit(f"{error}.").at(f".{name}") from error
        return self.build(values)

    def parts(self, data: Any) -> Iterable[tuple[Shape, Any]]:
        expect(data, dict)
        return [(shape, data[name]) for name, shape in self._shapes.items() if name in data]


class Keys(Fields):
    """A TypedDict."""

    def __init__(self, cls: type[Any], shapes: dict[str, Shape], required: Collection[str]) -> None:
        super().__init__(cls, shapes, required)
        self.plain = self.plain_fields()

    def dump(self, value: Any) -> Any:
        if not isinstance(value, dict):
            raise refuse(value, "dict")
        for key in self._required - value.keys():
            raise Unfit(f"{self.cls.__name__} requires the key {key!r}.")
        data = {}
        for key, item in value.items():
            if key not in self._shapes:
                raise Unfit(f"{self.cls.__name__} has no key {key!r:.40}.")
            try:
                data[key] = self._shapes[key].dump(item)
            except Unfit as unfit:
                raise unfit.at(f"[{key!r}]") from None
        return data


class Attributes(Fields):
    """A job, another dataclass or a named tuple."""

    def __init__(self, cls: type[Any], shapes: dict[str, Shape], required: Collection[str]) -> None:
        super().__init__(cls, shapes, required)
        self._quick = [(name, shape.verbatim, shape.dump) for name, shape in shapes.items()]
        self._checked = [(name, None, shape.dump) for name, shape in shapes.items()]
        fields = dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ()
        self._not_in_init = {field.name for field in fields if not field.init}
        self._init_is_enough = not self._not_in_init and not hasattr(cls, "__post_init__")

    def dump(self, value: Any, quick: bool = False) -> Any:
        """With `quick`, text and integers are left for the JSON encoder to check."""
        if type(value) is not self.cls:
            raise refuse(value, f"exactly {self.cls.__name__}")
        data = {}
        try:
            for name, verbatim, dump in self._quick if quick else self._checked:
                item = getattr(value, name, _UNSET)
                if type(item) is verbatim:
                    data[name] = item
                elif item is not _UNSET:
                    data[name] = dump(item)
                elif name in self._required:
                    raise Unfit("it has no value.")
        except Unfit as unfit:
            raise unfit.at(f".{name}") from None
        except RecursionError:
            if not quick:
                raise
            raise too_deep().at(f".{name}") from None
        return data

    def build(self, values: dict[str, Any]) -> Any:
        if self._init_is_enough:
            return self.cls(**values)
        built = self.cls(**{k: v for k, v in values.items() if k not in self._not_in_init})
        # The stored values have been through __post_init__ once already.
        for name, value in values.items():
            object.__setattr__(built, name, value)
        return built


_UNSET = object()


def too_deep() -> Unfit:
    return Unfit("it contains itself or is nested too deeply.")
