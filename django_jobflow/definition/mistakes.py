"""Ways to write a job class that would be ignored or break later, refused at definition."""

import dataclasses
import inspect
from collections.abc import Collection
from typing import Any

from django_jobflow.definition.codec.hints import annotations_of
from django_jobflow.definition.options import Options
from django_jobflow.errors import DefinitionError

_OPTION_MEANT = {
    **{option: option for option in (*Options.__struct_fields__, "name", "aliases")},
    **{option.upper(): option for option in Options.__struct_fields__},
    **dict.fromkeys(("MAX_RETRY", "max_retry"), "max_retries"),
    **dict.fromkeys(("RETRY_DELAY", "retry_delay"), "backoff"),
}
# `timeout: int = 5` is a plausible argument; `max_retries: int = 3` is a misplaced option.
_NEVER_A_DEFAULT = {"max_retries", "MAX_RETRIES", "MAX_RETRY", "rerun_if_lost"}


def check_methods(cls: type[Any]) -> None:
    if "__init__" in vars(cls):
        raise DefinitionError(
            f"{cls.__name__} defines __init__, but a job's arguments are its annotated fields:\n\n"
            f"    class {cls.__name__}(Job):\n        address: str\n        copies: int = 1"
        )
    if inspect.isgeneratorfunction(cls.handle) or inspect.isasyncgenfunction(cls.handle):
        raise generator_error(f"{cls.__name__}.handle")


def generator_error(name: str) -> DefinitionError:
    return DefinitionError(
        f"{name} is a generator, so calling it would run nothing. Return a value, "
        "or return a chain or batch to continue with other jobs."
    )


def check_field_names(cls: type, reserved: Collection[str]) -> None:
    for name in annotations_of(cls):
        if name in reserved:
            raise DefinitionError(
                f"{cls.__name__} has a field named {name!r}, which Job uses itself. "
                f"Rename it, for example to {name.strip('_')}_value."
            )


def check_body(cls: type) -> None:
    """Refuse an option that is set as an attribute of the finished dataclass."""
    fields = {field.name for field in dataclasses.fields(cls)} & set(annotations_of(cls))
    for name, value in vars(cls).items():
        if name not in _OPTION_MEANT or hasattr(value, "__get__"):
            continue
        if name not in fields or name in _NEVER_A_DEFAULT:
            raise DefinitionError(
                f"{cls.__name__} sets {name} in the class body, where it is not an option. "
                "Options are class keywords:\n\n"
                f"    class {cls.__name__}(Job, {_OPTION_MEANT[name]}={value!r}):"
            )
