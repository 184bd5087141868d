"""What the engine knows about one Job class."""

import dataclasses
import inspect
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from django_jobflow.definition.codec.codec import Codec
from django_jobflow.definition.codec.hints import Scope
from django_jobflow.definition.options import Options
from django_jobflow.errors import DefinitionError
lazy from django_jobflow.definition.job import Job


class JobType:
    """A job class's names and options, and the way to store its arguments and results."""

    def __init__(
        self,
        cls: type[Job],
        name: str | None,
        aliases: Iterable[str],
        options: Options,
        overrides: frozenset[str],
        has_handle: bool,
    ) -> None:
        # A spawned process imports the main script under another name.
        module = "__main__" if cls.__module__ == "__mp_main__" else cls.__module__
        self.cls = cls
        self.path = f"{module}.{cls.__qualname__}"
        self.name = _stored_name(self.path if name is None else name, cls)
        if isinstance(aliases, str) or not isinstance(aliases, Iterable):
            aliases = [aliases]
        self.aliases = tuple(_stored_name(alias, cls) for alias in aliases)
        self.options = options
        self.overrides = overrides
        self.is_async: bool = inspect.iscoroutinefunction(cls.handle)
        self._has_handle = has_handle
        self._scope = Scope(cls)

    def __repr__(self) -> str:
        return f"<JobType {self.name}>"

    def no_handle(self) -> DefinitionError:
        return DefinitionError(f"{self.path} has nothing to run. Give it `def handle(self):`.")

    # Codecs are built on first use, when the names in annotations exist.

    @cached_property
    def _fields(self) -> Codec:
        return Codec(self.cls, self._scope, self.name, "argument")

    @cached_property
    def _serialized(self) -> Codec:
        return Codec(Any, self._scope, self.name, "serialize() value")

    @cached_property
    def _result(self) -> Codec:
        return Codec(self._scope.result(self.cls.handle), self._scope, self.name, "result")

    def encode(self, job: Job) -> str:
        if not self._has_handle:
            raise self.no_handle()
        if "serialize" in self.overrides:
            return self._serialized.encode(job.serialize())
        return self._fields.encode(job)

    def decode(self, text: str) -> Job:
        if "deserialize" in self.overrides:
            return self._deserialize(self._serialized.decode(text))
        job: Job = self._fields.decode(text)
        return job

    def fingerprint(self, job: Job) -> str:
        """Text that is equal for equal arguments."""
        if "serialize" in self.overrides:
            return self._serialized.canonical(job.serialize())
        return self._fields.canonical(job)

    def encode_result(self, value: Any) -> str:
        return "null" if value is None else self._result.encode(value)

    def decode_result(self, text: str) -> Any:
        return None if text == "null" else self._result.decode(text)

    def to_data(self, job: Job) -> Any:
        """The default `serialize`."""
        return self._serialized.decode(self._fields.encode(job))

    def from_data(self, data: Any, blank: Job | None = None) -> Job:
        """The default `deserialize`."""
        job: Job = self._fields.load(data)
        if blank is None:
            return job
        vars(blank).update(vars(job))
        return blank

    def _deserialize(self, data: Any) -> Job:
        cls = self.cls
        if inspect.isfunction(inspect.getattr_static(cls, "deserialize")):
            blank = _blank(cls)
            job = blank.deserialize(data)
            return job if isinstance(job, cls) else blank
        job = cls.deserialize(data)
        if not isinstance(job, cls):
            raise DefinitionError(
                f"{self.path}.deserialize must return the job, not {type(job).__name__}."
            )
        return job


def _blank(cls: type[Any]) -> Job:
    blank: Job = object.__new__(cls)
    for field in dataclasses.fields(cls):
        if field.default_factory is not dataclasses.MISSING:
            setattr(blank, field.name, field.default_factory())
    return blank


def _stored_name(given: object, cls: type) -> str:
    name = given.strip() if isinstance(given, str) else ""
    if not 0 < len(name) <= 200 or not name.isprintable():
        raise DefinitionError(
            f"{cls.__name__} cannot be stored as {given!r}. "
            "A name or alias is 1 to 200 printable characters; set one with name=."
        )
    return name
