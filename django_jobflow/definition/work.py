"""What jobs, chains and batches share: the builders and the ways to dispatch."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from inspect import iscoroutinefunction, markcoroutinefunction
from typing import TYPE_CHECKING, Any, Self, cast
from uuid import UUID

import msgspec
from asgiref.sync import sync_to_async
from django.utils import timezone

from django_jobflow.definition.options import LONGEST_DURATION, normalise, seconds
from django_jobflow.errors import DefinitionError
lazy from django_jobflow.definition.pipeline import Chain

# The engine imports models, and jobs may be declared before Django is set up.
lazy from django_jobflow.running import dispatching

if TYPE_CHECKING:
    from django_jobflow.watching.run import Run


class Setup(msgspec.Struct, frozen=True):
    """Everything that the builders have said about one piece of work."""

    overrides: dict[str, Any] = {}
    queue: str | None = None
    priority: int | None = None
    delay: float | None = None
    run_at: float | None = None
    then: tuple[Work, ...] = ()
    catch: tuple[Work, ...] = ()
    finally_: tuple[Work, ...] = ()
    allow_failures: bool = False
    undo: bool = False


PLAIN = Setup()


def needs_instance[F: Callable[..., Any]](method: F) -> F:
    """Explain `MyJob.dispatch(...)`, where Python would only miss an argument called self."""

    @functools.wraps(method)
    def checked(self: object = None, /, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(self, Work):
            name = method.__name__
            raise DefinitionError(
                f"{name}() was called on a job's class. Give the job its arguments first, as in"
                f" my_job(...).{name}(...)."
            )
        return method(self, *args, **kwargs)

    return cast(F, markcoroutinefunction(checked) if iscoroutinefunction(method) else checked)


class Work:
    """A job, chain or batch. Every builder returns a copy."""

    _setup: Setup = PLAIN

    def _with(self, **changes: Any) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), _setup=msgspec.structs.replace(self._setup, **changes))
        return copy

    @needs_instance
    def on_queue(self, queue: str) -> Self:
        """Set the queue, also for descendants and callbacks that name none."""
        return self._with(**normalise({"queue": queue}))

    @needs_instance
    def with_priority(self, priority: int) -> Self:
        """Set the priority, also for descendants and callbacks that name none."""
        return self._with(**normalise({"priority": priority}))

    @needs_instance
    def delay_for(self, delay: float | timedelta) -> Self:
        """Start this long after dispatch or, in a chain, after the step before."""
        return self._with(delay=seconds(delay, "The delay"), run_at=None)

    @needs_instance
    def run_at(self, moment: datetime) -> Self:
        """Start no earlier than this. A naive datetime is in the current time zone."""
        return self._with(run_at=_epoch(moment), delay=None)

    @needs_instance
    def then(self, callback: Work) -> Self:
        """Run `callback` after success."""
        return self._with(then=(*self._setup.then, require_work(callback, "then()")))

    @needs_instance
    def catch(self, callback: Work) -> Self:
        """Run `callback` after failure or expiry."""
        return self._with(catch=(*self._setup.catch, require_work(callback, "catch()")))

    @needs_instance
    def finally_(self, callback: Work) -> Self:
        """Run `callback` after any end but a skip, once `then` or `catch` has run."""
        return self._with(finally_=(*self._setup.finally_, require_work(callback, "finally_()")))

    @needs_instance
    def chain(self, steps: Iterable[Work]) -> Chain:
        """A chain of this and then `steps`."""
        return Chain(steps, first=self)

    @needs_instance
    def dispatch(
        self, owner: Any = None, id: UUID | str | None = None, cancellable: bool = True
    ) -> Run:
        """Store this for workers to run, as part of the caller's transaction."""
        return dispatching.dispatch(self, owner, id, cancellable)

    @needs_instance
    async def adispatch(
        self, owner: Any = None, id: UUID | str | None = None, cancellable: bool = True
    ) -> Run:
        """`dispatch` for async code."""
        return await sync_to_async(self.dispatch)(owner, id, cancellable)

    @needs_instance
    def dispatch_sync(self, owner: Any = None, id: UUID | str | None = None) -> Run:
        """Run this now, in this process, and return the finished run."""
        return dispatching.dispatch_sync(self, owner, id)


def _epoch(moment: object) -> float:
    if not isinstance(moment, datetime):
        raise DefinitionError(
            f"run_at() needs a datetime, not {moment!r:.120}. For a duration, use delay_for()."
        )
    epoch = (timezone.make_aware(moment) if timezone.is_naive(moment) else moment).timestamp()
    if epoch > time.time() + LONGEST_DURATION:
        raise DefinitionError(f"run_at() was given {moment}, which is over 100 years away.")
    return max(epoch, 0.0)


def require_work(value: object, where: str) -> Work:
    """Return `value` if it is a job or pipeline; otherwise say what `where` needs."""
    if isinstance(value, Work):
        return value
    raise DefinitionError(f"{where} needs a job, chain or batch, not {_mistake(value)}")


def _mistake(value: object) -> str:
    kind = type(value)
    if isinstance(value, type) and issubclass(value, Work):
        return f"the class {value.__name__}. Call it with its arguments: {value.__name__}(...)."
    if isinstance(value, list | tuple | set):
        return f"a {kind.__name__}. Wrap it: chain([...]) runs in order, batch([...]) in parallel."
    if hasattr(kind, "enqueue") and hasattr(value, "func"):
        return "a django.tasks task. Make a job of it with from_task(task, *args, **kwargs)."
    if callable(value) and not isinstance(value, type):
        return (
            "a function, which cannot be stored. Declare it as a job and pass a call to it:\n\n"
            "    @job\n    def notify(address: str): ...\n\n    notify('it@example.com')"
        )
    return "None." if value is None else f"a value of type {kind.__name__}."
