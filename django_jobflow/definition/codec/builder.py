"""From an annotation to its shape."""

import dataclasses
import inspect
import re
import typing
from annotationlib import Format
from collections import abc
from enum import Enum
from types import GenericAlias, NoneType
from typing import Any, Literal, get_args, get_origin

from django.db.models import Model
from django.utils.functional import Promise

from django_jobflow.definition.codec import containers, plain, records, scalars
from django_jobflow.definition.codec.hints import Scope, is_work, union_members
from django_jobflow.definition.codec.instances import Instance
from django_jobflow.definition.codec.shape import Recursive, Shape, Unsupported

_WRAPPERS = (typing.Annotated, typing.Final, typing.Required, typing.NotRequired, typing.ReadOnly)
_CONCRETE: dict[Any, tuple[type, ...]] = {
    list: (list,),
    set: (set,),
    frozenset: (frozenset,),
    abc.MutableSequence: (list,),
    abc.MutableSet: (set,),
    abc.Set: (frozenset,),
    abc.Sequence: (list, tuple),
    abc.Collection: (list, tuple, set),
    abc.Iterable: (list, tuple, set),
}


class Builder:
    """With `canonical`, the shapes write equal values alike, and are not for reading back."""

    def __init__(self, scope: Scope, canonical: bool = False) -> None:
        self.has_instances = False
        self._scope = scope
        self._canonical = canonical
        self._open: dict[Any, Recursive] = {}

    def shape(self, annotation: Any) -> Shape:
        shape = self._walker(_unwrap(annotation))
        if self._canonical or shape.plain is None:
            return shape
        if isinstance(shape, plain.Json | containers.Items | containers.Entries | records.Keys):
            return plain.Shortcut(shape)
        return shape

    def _walker(self, annotation: Any) -> Shape:
        kind, args = get_origin(annotation) or annotation, get_args(annotation)
        if annotation is Any:
            return plain.Json(self._canonical)
        if len(members := union_members(annotation)) > 1:
            return self._union(members)
        if kind is Literal:
            return scalars.Choice(args)
        if isinstance(kind, typing.TypeAliasType):
            return self._named(kind, lambda: self.shape(kind.__value__))
        if not isinstance(kind, type) or is_work(kind):
            return Unsupported(_label(annotation))
        if kind in plain.PRIMITIVES:
            return plain.Primitive(kind, self._canonical)
        if kind is tuple:
            return self._tuple(annotation, args)
        if kind in _CONCRETE:
            return self._collection(_CONCRETE[kind], args[0] if args else Any)
        if kind in (dict, frozendict, abc.Mapping, abc.MutableMapping):
            key, item = args or (str, Any)
            key = str if _unwrap(key) is Any else key
            return containers.Entries(kind, self.shape(key), self.shape(item), self._canonical)
        return self._class(kind)

    def _class(self, kind: type) -> Shape:
        if issubclass(kind, Enum):
            return scalars.Member(kind)
        if issubclass(kind, Model):
            self.has_instances = True
            return Instance(kind)
        is_named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
        if dataclasses.is_dataclass(kind) or is_named_tuple or typing.is_typeddict(kind):
            return self._named(kind, lambda: self.record(kind))
        return scalars.textual(kind, self._canonical) or Unsupported(kind.__name__)

    def _named(self, key: Any, build: abc.Callable[[], Shape]) -> Shape:
        if key in self._open:
            return self._open[key]
        inner = self._open[key] = Recursive()
        inner.target = build()
        del self._open[key]
        return inner.target

    def record(self, cls: type[Any]) -> Shape:
        hints = self._scope.fields(cls)
        shapes = {name: self.shape(hint) for name, hint in hints.items()}
        if typing.is_typeddict(cls):
            keys = [name for name, hint in hints.items() if _is_required(cls, name, hint)]
            return records.Keys(cls, shapes, keys)
        parameters = inspect.signature(cls, annotation_format=Format.FORWARDREF).parameters
        required = {name for name, each in parameters.items() if each.default is each.empty}
        if not required <= shapes.keys():
            return Unsupported(f"{cls.__name__}, whose constructor needs more than its fields,")
        return records.Attributes(cls, shapes, required)

    def _tuple(self, annotation: Any, args: tuple[Any, ...]) -> Shape:
        if annotation in (tuple, typing.Tuple):  # noqa: UP006
            args = (Any, ...)
        if args and args[-1] is ...:
            return containers.Items(tuple, self.shape(args[0]), self._canonical)
        return containers.Positions([self.shape(arg) for arg in args])

    def _collection(self, kinds: tuple[type, ...], item: Any) -> Shape:
        if len(kinds) == 1:
            return containers.Items(kinds[0], self.shape(item), self._canonical)
        return self._union(
            [GenericAlias(kind, (item, ...) if kind is tuple else item) for kind in kinds]
        )

    def _union(self, written: abc.Iterable[Any]) -> Shape:
        members: list[Any] = []
        for member in (each for part in written for each in union_members(_unwrap(part))):
            if _unwrap(member) not in members:
                members.append(_unwrap(member))
        others = [member for member in members if member is not NoneType]
        labels = [_label(member) for member in others]
        if len(set(labels)) < len(labels):
            labels = [repr(member) for member in others]
        alternatives = [
            containers.Alternative(label, get_origin(member) or member, self.shape(member))
            for label, member in zip(labels, others, strict=True)
        ]
        shape = alternatives[0].shape if len(others) == 1 else containers.Either(alternatives)
        return containers.Nullable(shape) if NoneType in members else shape


def _unwrap(annotation: Any) -> Any:
    """Drop what an annotation says only to type checkers."""
    while True:
        if get_origin(annotation) in _WRAPPERS:
            annotation = get_args(annotation)[0]
        elif isinstance(annotation, typing.NewType):
            annotation = annotation.__supertype__
        elif isinstance(annotation, typing.TypeVar):
            annotation = annotation.__bound__ or Any
        elif annotation is object or isinstance(annotation, typing.ForwardRef | str):
            # Text is left only where an alias refers to itself.
            return Any
        elif annotation is Promise or annotation is typing.LiteralString:
            return str
        else:
            return NoneType if annotation is None else annotation


def _is_required(typed_dict: Any, name: str, hint: Any) -> bool:
    # `__required_keys__` cannot see these markers in annotations that are written as text.
    while get_origin(hint) in (typing.ReadOnly, typing.Annotated):
        hint = get_args(hint)[0]
    if get_origin(hint) in (typing.Required, typing.NotRequired):
        return get_origin(hint) is typing.Required
    return name in typed_dict.__required_keys__


def _label(annotation: Any) -> str:
    """A name without modules, so that stored values outlive a move."""
    if isinstance(annotation, type):
        return annotation.__name__
    return re.sub(r"(?:\w+\.|<locals>\.)+(?=\w)", "", repr(annotation))
