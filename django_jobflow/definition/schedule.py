"""Declares schedules. A wrong one is a system check error, so all are reported at once."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta, tzinfo
from typing import Any

from django.core import checks

from django_jobflow.definition.job import Job
from django_jobflow.definition.timing import Timing, timing_of
from django_jobflow.definition.work import require_work
from django_jobflow.errors import DefinitionError, JobflowError


@dataclass(frozen=True)
class Declaration:
    name: str
    job: Job
    timing: Timing  # Its str() is fit to show.
    overlap: bool

    @property
    def rule(self) -> str:
        """The timing as it is stored."""
        return str(self.timing)[:300]


_declared: dict[str, Declaration] = {}
_mistakes: list[tuple[object, str]] = []


def schedule(
    name: str,
    job: Job,
    cron: str | None = None,
    *,
    every: float | timedelta | None = None,
    timezone: str | tzinfo | None = None,
    overlap: bool = False,
) -> None:
    """Have workers dispatch `job` at the times of `cron`, or at an interval.

    Unless `overlap` is set, an occurrence is skipped while the last one is unfinished.
    """
    try:
        if not isinstance(overlap, bool):
            raise DefinitionError(f"overlap is {overlap!r:.120}. Use True or False.")
        new = Declaration(_name(name), _job(job), timing_of(cron, every, timezone), overlap)
    except DefinitionError as error:
        _mistakes.append((name, str(error)))
    else:
        _declared[new.name] = new


def declared() -> list[Declaration]:
    """The schedules that are declared rightly."""
    return list(_declared.values())


def _name(given: object) -> str:
    name = given.strip() if isinstance(given, str) else ""
    if not 0 < len(name) <= 200 or not name.isprintable():
        raise DefinitionError("The first argument is its name: 1 to 200 printable characters.")
    if name in _declared:
        raise DefinitionError(
            f"The schedule of {_declared[name].job._type.name} has this name too. Rename one."
        )
    return name


def _job(given: object) -> Job:
    work = require_work(given, "schedule()")
    if not isinstance(work, Job):
        raise DefinitionError(f"{work!r} is a pipeline. Schedule a job that returns it.")
    return work


def _unstorable() -> Iterator[tuple[object, str]]:
    for each in declared():
        try:
            each.job._type.encode(each.job)
        except JobflowError as error:
            yield each.name, str(error)


@checks.register("jobflow")
def check_schedules(**kwargs: Any) -> list[checks.CheckMessage]:
    return [
        checks.Error(f"The schedule {name!r:.120} cannot run. {mistake}", id="jobflow.E010")
        for name, mistake in (*_mistakes, *_unstorable())
    ]
