"""The class that users subclass to declare a job."""

import dataclasses
import functools
from collections.abc import Iterable
from datetime import timedelta
from typing import Any, ClassVar, Protocol, Self, dataclass_transform

from django_jobflow.definition import mistakes, registry
from django_jobflow.definition.jobtype import JobType
from django_jobflow.definition.options import Options, normalise, override
from django_jobflow.definition.watcher import Watcher
from django_jobflow.definition.work import Work, needs_instance
from django_jobflow.errors import DefinitionError

_HOOKS = (
    "can_retry",
    "retry_delay",
    "is_expired",
    "failed",
    "compensate",
    "unique_key",
    "concurrency_key",
    "serialize",
    "deserialize",
)


class Context(Protocol):
    """What a job needs from whatever runs it."""

    @property
    def try_index(self) -> int: ...

    @property
    def watcher(self) -> Watcher: ...

    @property
    def options(self) -> Options: ...

    def expired(self) -> bool: ...

    def checkpoint(self, job: Job) -> None: ...


class _Deserialize:
    """`Job.deserialize`: builds a job when called on the class, fills one in on an instance.

    So `super().deserialize(data)` works in either kind of override.
    """

    def __get__(self, job: Job | None, cls: type[Job]) -> Any:
        return functools.partial(cls._type.from_data, blank=job)


@dataclass_transform(field_specifiers=(dataclasses.field,))
class Job(Work):
    """A unit of background work. Annotated fields are its arguments, class keywords its options."""

    _type: ClassVar[JobType]
    _named_options: ClassVar[dict[str, Any]] = {}
    _task: ClassVar[Any] = None  # the django.tasks task that the class stands for
    _context: Context | None = None
    _watcher: Watcher | None = None

    def __init_subclass__(
        cls,
        *,
        name: str | None = None,
        aliases: Iterable[str] = (),
        kw_only: bool = False,
        **options: Any,
    ) -> None:
        super().__init_subclass__()
        mistakes.check_field_names(cls, _RESERVED)
        mistakes.check_methods(cls)
        try:
            named = normalise(options)
            dataclasses.dataclass(cls, kw_only=kw_only)
        except (TypeError, ValueError) as error:
            raise DefinitionError(f"{cls.__name__}: {error}") from None
        if "_function" not in vars(cls):
            mistakes.check_body(cls)
        cls._named_options = named
        inherited: dict[str, Any] = {}
        for base in reversed(cls.__mro__):
            inherited |= vars(base).get("_named_options", {})
        cls._type = JobType(
            cls,
            name=name,
            aliases=aliases,
            options=override(Options(), inherited),
            overrides=frozenset(hook for hook in _HOOKS if _overrides(cls, hook)),
            has_handle=_overrides(cls, "handle"),
        )
        registry.register(cls._type)

    def handle(self) -> Any:
        """Do the work. Return the result, or a job or pipeline to continue with."""
        raise self._type.no_handle()

    def can_retry(self, error: BaseException) -> bool:
        """Whether to try again after `error`."""
        return self.try_index <= self._options.max_retries

    def retry_delay(self) -> float | timedelta:
        """How long to wait before the next try."""
        return self._options.delay_after(self.try_index)

    def is_expired(self) -> bool:
        """Whether to end as expired instead of starting this try."""
        return self._context is not None and self._context.expired()

    def failed(self, error: Any) -> Any:
        """Called once, after the last try has failed."""

    def compensate(self, result: Any) -> Any:
        """Undo the job's work, in a pipeline with `undo_on_failure()`."""

    def unique_key(self) -> object:
        """What makes two dispatches the same; by default, the arguments."""
        return self._type.fingerprint(self)

    def concurrency_key(self) -> object:
        """Which jobs of this type share a `concurrency` limit; by default, all."""
        return ""

    def serialize(self) -> Any:
        """The arguments as plain JSON values."""
        return self._type.to_data(self)

    deserialize: ClassVar[Any] = _Deserialize()

    def checkpoint(self) -> None:
        """Store the fields' present values for later tries."""
        if self._context is not None:
            self._context.checkpoint(self)

    @needs_instance
    def using(self, **options: Any) -> Self:
        """A copy of this job with other options."""
        stored = normalise(options)
        placement = {key: stored.pop(key) for key in ("queue", "priority") if key in stored}
        return self._with(overrides=self._setup.overrides | stored, **placement)

    @property
    def try_index(self) -> int:
        """Which try this is, from 1."""
        return 1 if self._context is None else self._context.try_index

    @property
    def watcher(self) -> Watcher:
        """Where the job reports its progress."""
        if self._context is not None:
            return self._context.watcher
        if self._watcher is None:
            self._watcher = Watcher()
        return self._watcher

    @property
    def _options(self) -> Options:
        if self._context is not None:
            return self._context.options
        return override(self._type.options, self._setup.overrides)

    def _with(self, **changes: Any) -> Self:
        copy = super()._with(**changes)
        for name in ("_context", "_watcher"):
            vars(copy).pop(name, None)
        return copy


def _overrides(cls: type[Job], method: str) -> bool:
    return next(base for base in cls.__mro__ if method in vars(base)) is not Job


Job._type = JobType(Job, None, (), Options(), frozenset(), has_handle=False)
_RESERVED = frozenset({*dir(Job), "_function"})
