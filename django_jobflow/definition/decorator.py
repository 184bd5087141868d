"""`@job`, which makes a Job class of a function."""

import copy
import dataclasses
import functools
import inspect
from annotationlib import Format
from collections.abc import Callable, Sequence
from typing import Any, overload

from django_jobflow.definition.job import Job
from django_jobflow.definition.mistakes import generator_error
from django_jobflow.errors import DefinitionError


@overload
def job[**P](function: Callable[P, Any], /, **options: Any) -> Callable[P, Job]: ...


@overload
def job[**P](**options: Any) -> Callable[[Callable[P, Any]], Callable[P, Job]]: ...


def job(function: Any = None, /, **options: Any) -> Any:
    """Declare a function as a job: its parameters are the fields and its body is `handle`."""
    if function is None:
        return functools.partial(job, **options)
    _check(function)
    signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    parameters = list(signature.parameters.values())
    handle = _handle(function, parameters)
    handle.__module__ = function.__module__
    handle.__annotations__ = {"return": _or_any(signature.return_annotation)}
    body = {
        "__module__": function.__module__,
        "__qualname__": function.__qualname__,
        "__doc__": function.__doc__,
        "__annotations__": {each.name: _or_any(each.annotation) for each in parameters},
        **{each.name: _field(each, function.__name__) for each in parameters},
        "_function": staticmethod(function),
        "handle": handle,
    }
    return type(function.__name__, (Job,), body, **options)


def _check(function: Any) -> None:
    name = getattr(function, "__name__", "<lambda>")
    if isinstance(function, type) or not callable(function) or name == "<lambda>":
        raise DefinitionError(
            f"@job goes on a named function, not on {function!r:.120}. Options are keywords, "
            'as in @job(queue="mail"), and a class subclasses Job instead.'
        )
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise generator_error(name)


def _or_any(annotation: Any) -> Any:
    return Any if annotation is inspect.Parameter.empty else annotation


def _field(parameter: inspect.Parameter, owner: str) -> Any:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise DefinitionError(
            f"{owner} takes {parameter}, but a job's arguments are stored by name. "
            "Take a list or a dict in one named parameter."
        )
    default, kw_only = parameter.default, parameter.kind is parameter.KEYWORD_ONLY
    if default is parameter.empty:
        return dataclasses.field(kw_only=kw_only)
    if default.__hash__ is None:
        return dataclasses.field(default_factory=lambda: copy.deepcopy(default), kw_only=kw_only)
    return dataclasses.field(default=default, kw_only=kw_only)


def _handle(
    function: Callable[..., Any], parameters: Sequence[inspect.Parameter]
) -> Callable[[Job], Any]:
    by_position = [each.name for each in parameters if each.kind is not each.KEYWORD_ONLY]
    by_keyword = [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]

    def handle(self: Job) -> Any:
        positional = [getattr(self, name) for name in by_position]
        if not by_keyword:
            return function(*positional)
        return function(*positional, **{name: getattr(self, name) for name in by_keyword})

    async def handle_async(self: Job) -> Any:
        return await handle(self)

    return handle_async if inspect.iscoroutinefunction(function) else handle
