"""Assertions about what the code under test has dispatched."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from django_jobflow.definition.job import Job
from django_jobflow.definition.work import Work, require_work
from django_jobflow.engine.owners import key_of
from django_jobflow.rules.names import STEP
from django_jobflow.testing.shapes import Shape, expected_shape, fits, stored_shapes
from django_jobflow.watching.run import Run

__unittest = __tracebackhide__ = True  # Test runners then blame the caller's line.
Expected = Work | Callable[..., Job]
_SHOWN = 60  # lines of each part of a failure


def assert_dispatched(expected: Expected, *, times: int | None = None, owner: Any = None) -> Run:
    """Assert that a job or pipeline was dispatched, alone or as a step. Return the latest match.

    A job class stands for that job with any arguments.
    """
    if times is not None and times < 1:
        raise ValueError(f"times is {times}. To assert none, use assert_not_dispatched().")
    return _expect(expected, times, owner)[-1]


def assert_not_dispatched(expected: Expected | None = None, *, owner: Any = None) -> None:
    """Assert that nothing matches `expected` or, without it, that nothing was dispatched."""
    _expect(expected, 0, owner)


def _expect(expected: Expected | None, times: int | None, owner: Any) -> list[Run]:
    matches, wanted = _matcher(expected)
    trees, owner_key = stored_shapes(), key_of(owner)
    owned = [t for t in trees if owner is None or (t.node and t.node.owner_key == owner_key)]
    found = [Run(shape.node) for shape in _dispatched(owned) if shape.node and matches(shape)]
    if len(found) == times or (times is None and found):
        return found
    count = "at least 1" if times is None else times
    whose = "" if owner is None else f" for the owner {owner}"
    stored = [line for tree in trees for line in tree.lines()] or ["nothing"]
    raise AssertionError(
        f"Expected {count}{whose}, but found {len(found)}, of:\n{_indent(wanted)}\n"
        f"Dispatched:\n{_indent(stored)}"
    )


def _matcher(expected: Expected | None) -> tuple[Callable[[Shape], bool], list[str]]:
    if expected is None:
        return lambda shape: True, ["anything"]
    if isinstance(expected, type) and issubclass(expected, Job):
        return lambda shape: type(shape.job) is expected, [f"{expected.__name__}(...)"]
    wanted = expected_shape(require_work(expected, "The assertion"))
    return lambda shape: fits(wanted, shape), list(wanted.lines())


def _dispatched(shapes: Iterable[Shape]) -> Iterator[Shape]:
    """The shapes and all below them, except for callbacks that have not been released."""
    for shape in shapes:
        if shape.node and (shape.node.role == STEP or shape.node.due_at):
            yield shape
            for group in shape.below.values():
                yield from _dispatched(group)


def _indent(lines: list[str]) -> str:
    if len(lines) > _SHOWN:
        lines = [*lines[:_SHOWN], f"… and {len(lines) - _SHOWN:,} more"]
    return "\n".join(f"    {line}" for line in lines)
