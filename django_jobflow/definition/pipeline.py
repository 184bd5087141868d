"""Chains and batches. Nothing here looks below its own members, so nothing recurses."""

from __future__ import annotations

import inspect
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Never, Self

from django.utils.functional import Promise

from django_jobflow.definition.work import Work, require_work
from django_jobflow.errors import DefinitionError, DispatchError

if TYPE_CHECKING:
    from django.utils.functional import _StrOrPromise

_UNSTORABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]+")


class Pipeline(Work):
    """Work that is made of other work."""

    def __init__(
        self,
        members: Iterable[Work],
        name: _StrOrPromise | None = None,
        *,
        first: Work | None = None,
    ) -> None:
        self._call = f"{type(self).__name__.lower()}()"
        if isinstance(name, Work):
            raise _not_a_list(self._call, "separate arguments")
        iterator = _iterate(members, self._call)
        self.name = _clean(name)
        self._known: tuple[Work, ...] = () if first is None else (first,)
        # Copies share this list, so taking the iterator out of it spends it for them all.
        self._lazy: list[Iterator[Work]] | None = None
        if isinstance(members, Iterator):
            self._lazy = [iterator]
        else:
            self._known += tuple(self._checked(iterator))

    def _checked(self, members: Iterator[object]) -> Iterator[Work]:
        for index, member in enumerate(members):
            if isinstance(member, Work):
                yield member
            else:
                yield require_work(member, f"Item {index} of {self._call}")

    def members(self) -> Iterator[Work]:
        """The steps or members, in order. Those of a generator can be read only once."""
        if self._lazy is None:
            return iter(self._known)
        rest = self._lazy.pop() if self._lazy else None
        if rest is None or _is_closed(rest):
            raise DispatchError(
                f"The generator given to {self._call} is already spent. "
                "To use a pipeline more than once, build it from a list."
            )
        return itertools.chain(self._known, self._checked(rest))

    def undo_on_failure(self) -> Self:
        """After a failure or cancel, run `compensate` of each job that had succeeded."""
        return self._with(undo=True)

    def __repr__(self) -> str:
        name = f" {self.name!r}" if self.name else ""
        size = len(self._known) if self._lazy is None else "a generator"
        return f"<{type(self).__name__}{name} of {size}>"


class Chain(Pipeline):
    """Steps that run in order, each after the one before has succeeded."""


class Batch(Pipeline):
    """Members that run in parallel."""

    def allow_failures(self) -> Self:
        """Run every member and succeed, even if some of them fail."""
        return self._with(allow_failures=True)


def chain(steps: Iterable[Work], name: _StrOrPromise | None = None, *more: Never) -> Chain:
    """Run `steps` in order, each only after the one before has succeeded."""
    if more:
        raise _not_a_list("chain()", "separate arguments")
    return Chain(steps, name)


def batch(members: Iterable[Work], name: _StrOrPromise | None = None, *more: Never) -> Batch:
    """Run `members` in parallel."""
    if more:
        raise _not_a_list("batch()", "separate arguments")
    return Batch(members, name)


def _not_a_list(call: str, given: str) -> DefinitionError:
    return DefinitionError(
        f"{call} takes one iterable of jobs, not {given}. Write {call[:-1]}[first, second])."
    )


def _iterate(members: Iterable[Work], call: str) -> Iterator[Work]:
    if isinstance(members, str | bytes) or not isinstance(members, Iterable):
        raise _not_a_list(call, f"a single {type(members).__name__}")
    return iter(members)


def _is_closed(iterator: Iterator[Work]) -> bool:
    return inspect.isgenerator(iterator) and inspect.getgeneratorstate(iterator) == "GEN_CLOSED"


def _clean(name: object) -> str:
    if name is None:
        return ""
    if not isinstance(name, str | Promise):
        raise DefinitionError(f"A pipeline's name must be text, not {type(name).__name__}.")
    return _UNSTORABLE.sub(" ", str(name)).strip()[:200]
