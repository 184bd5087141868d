"""Turning annotations into types, though they are text or name what is defined later."""

import dataclasses
import inspect
import sys
import typing
from annotationlib import Format, get_annotations
from collections.abc import Callable
from types import FrameType, NoneType
from typing import Any, Union, get_args, get_origin

from django_jobflow.definition.work import Work
from django_jobflow.errors import DefinitionError


def annotations_of(owner: Any) -> dict[str, Any]:
    """A name that does not exist yet is left as a forward reference."""
    return get_annotations(owner, format=Format.FORWARDREF)


def is_work(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, Work)


def union_members(annotation: Any) -> tuple[Any, ...]:
    return get_args(annotation) if get_origin(annotation) is Union else (annotation,)


class Scope:
    """The names that a job's annotations can use. Create it while the class is being defined."""

    def __init__(self, cls: type) -> None:
        self._cls = cls
        self._frames = _enclosing_frames(cls.__qualname__) if "<locals>" in cls.__qualname__ else []

    def _locals(self, owner: type) -> dict[str, Any]:
        names: dict[str, Any] = {}
        if "<locals>" in owner.__qualname__:
            # A base class may come from another function than the job does.
            scope = vars(owner)["_type"]._scope if is_work(owner) else self
            for frame in reversed(scope._frames):
                names.update(frame.f_locals)
        names.update({each.__name__: each for each in getattr(owner, "__type_params__", ())})
        # Only nested classes: a default such as `date: date = None` must not hide its type.
        names.update({k: v for k, v in vars(owner).items() if isinstance(v, type)})
        return names

    def resolve(self, annotation: Any, owner: type, field: str, module: str = "") -> Any:
        holder = type("Holder", (), {"__annotations__": {field: annotation}})
        names = getattr(sys.modules.get(module or owner.__module__), "__dict__", {})
        try:
            hints = typing.get_type_hints(holder, names, self._locals(owner), include_extras=True)
        except (NameError, AttributeError, TypeError, SyntaxError) as error:
            raise DefinitionError(
                f"The annotation of {owner.__qualname__}.{field} cannot be read: {error}. "
                "Its names must exist at run time, not only under TYPE_CHECKING."
            ) from error
        return hints[field]

    def fields(self, cls: type) -> dict[str, Any]:
        """The types of a dataclass's, named tuple's or typed dict's fields."""
        if not dataclasses.is_dataclass(cls):
            written = annotations_of(cls)
            names = getattr(cls, "_fields", written)
            return {name: self.resolve(written.get(name, Any), cls, name) for name in names}
        return {
            field.name: self.resolve(field.type, _declarer(cls, field), field.name)
            for field in dataclasses.fields(cls)
        }

    def result(self, handle: Callable[..., Any]) -> Any:
        """The type of the results to store; Any if the annotation does not give one."""
        written = annotations_of(handle).get("return", Any)
        owner = next(base for base in self._cls.__mro__ if "handle" in vars(base))
        try:
            annotation = self.resolve(written, owner, "handle", handle.__module__)
        except DefinitionError:
            return Any  # The job has run by now, so a plain result is kept.
        kept = tuple(m for m in union_members(annotation) if m is not NoneType and not is_work(m))
        return Union[kept] if kept else Any  # noqa: UP007


def _declarer(cls: type, field: dataclasses.Field[Any]) -> type:
    return next(
        base
        for base in reversed(cls.__mro__)
        if vars(base).get("__dataclass_fields__", {}).get(field.name) is field
    )


def _enclosing_frames(qualname: str) -> list[FrameType]:
    frames = []
    frame = inspect.currentframe()
    while frame is not None:
        if qualname.startswith(f"{frame.f_code.co_qualname}.<locals>."):
            frames.append(frame)
        frame = frame.f_back
    return frames
