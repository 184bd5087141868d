"""The interface of a shape, and how one refuses a value."""

from collections.abc import Iterable
from io import IOBase
from typing import Any, Self

from django.core.files import File
from django.db.models import Manager, Model, QuerySet
from django.utils.datastructures import MultiValueDict

Rows = dict[type[Model], dict[Any, Model]]

_HINTS: tuple[tuple[Any, str], ...] = (
    ((File, IOBase), "For a file, pass its model or its storage name."),
    ((QuerySet, Manager), "Pass a list of its instances or keys, or query inside the job."),
    (MultiValueDict, "Pass its .dict(), or dict(its.lists())."),
)


class Unfit(Exception):
    """A value does not fit a shape. Each container adds its part of the path on the way out."""

    def __init__(self, reason: str) -> None:
        self.reason = reason
        self.path = ""

    def at(self, step: str) -> Self:
        self.path = step + self.path
        return self


def refuse(value: object, wanted: str, hint: str = "") -> Unfit:
    # Only the type is named: a repr can run a query or put a secret in a log.
    hint = next((text for kinds, text in _HINTS if isinstance(value, kinds)), hint)
    found = "None" if value is None else value.__class__.__name__
    return Unfit(f"expected {wanted}, got {found}. {hint}".strip())


def expect(data: Any, kind: type) -> Any:
    if type(data) is not kind:
        raise refuse(data, kind.__name__)
    return data


class Shape:
    """How the values of one annotation are written as JSON data and read back."""

    #: The annotation under which msgspec reads the stored form as the value itself, if any.
    plain: Any = None
    #: A type whose instances are stored as they are, with no further check.
    verbatim: type | None = None

    def dump(self, value: Any) -> Any:
        raise NotImplementedError

    def load(self, data: Any, rows: Rows) -> Any:
        """Rebuild the value; `rows` holds the model instances that it refers to."""
        raise NotImplementedError

    def parts(self, data: Any) -> Iterable[tuple[Shape, Any]]:
        """The stored values directly inside this one, with their shapes."""
        return ()


class Unsupported(Shape):
    """Refuses values, not the annotation, so that `Unstorable | None` can still hold None."""

    def __init__(self, label: str) -> None:
        self.label = label

    def dump(self, value: Any) -> Any:
        hint = "Use a dataclass, or override serialize() and deserialize()."
        raise refuse(value, f"a type that can be stored ({self.label} is not one)", hint)

    def load(self, data: Any, rows: Rows) -> Any:
        raise Unfit(f"{self.label} cannot be stored.")


class Recursive(Shape):
    """Stands for a shape inside itself."""

    target: Shape

    def dump(self, value: Any) -> Any:
        return self.target.dump(value)

    def load(self, data: Any, rows: Rows) -> Any:
        return self.target.load(data, rows)

    def parts(self, data: Any) -> Iterable[tuple[Shape, Any]]:
        return [(self.target, data)]
