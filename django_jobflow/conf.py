"""The `JOBFLOW` setting, read into one typed object."""

import difflib
import functools
from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any

import msgspec
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver

Seconds = Annotated[
    float, msgspec.Meta(gt=0, le=1e10, description="a positive number of seconds or a timedelta")
]
Age = Annotated[float, msgspec.Meta(ge=0, le=1e10, description="seconds or a timedelta")]
Count = Annotated[int, msgspec.Meta(gt=0, description="a positive whole number")]
Path = Annotated[str, msgspec.Meta(description="the dotted path of a class")]
Paths = Annotated[tuple[str, ...], msgspec.Meta(description="a list of dotted paths")]
Publishers = Annotated[
    tuple[str | dict[str, Any], ...],
    msgspec.Meta(description='a list of dotted paths or {"BACKEND": ..., "OPTIONS": ...} dicts'),
]


class Settings(msgspec.Struct, frozen=True):
    LEASE: Seconds = 20.0
    POLL_INTERVAL: Seconds = 0.25
    UNKNOWN_JOB_WAIT: Age = 600.0
    KEEP_FOR: Age | None = None
    MAX_DEPTH: Count = 100
    MAX_JOBS: Count = 1_000_000
    MAX_PAYLOAD: Count = 8 * 1024 * 1024
    MIDDLEWARE: Paths = ()
    PUBLISHERS: Publishers | None = None
    ACCESS_POLICY: Path = "django_jobflow.watching.access.AccessPolicy"


def _given() -> Any:
    given = getattr(settings, "JOBFLOW", {})
    if not isinstance(given, dict):
        return given
    return {k: v.total_seconds() if isinstance(v, timedelta) else v for k, v in given.items()}


def problems() -> Iterator[str]:
    """Say what is wrong with the setting, and how to fix it."""
    given = _given()
    if not isinstance(given, dict):
        yield f"JOBFLOW must be a dict, not {type(given).__name__}."
        return
    types = {field.name: field.type for field in msgspec.structs.fields(Settings)}
    for key, value in given.items():
        if key not in types:
            near = difflib.get_close_matches(str(key).upper(), types, n=1)
            fix = f"Did you mean {near[0]!r}?" if near else f"The keys are {', '.join(types)}."
            yield f"JOBFLOW has an unknown key {key!r}. {fix}"
            continue
        try:
            msgspec.convert(value, types[key])
        except msgspec.ValidationError:
            schema = msgspec.json.schema(types[key])
            wanted = schema.get("anyOf", [schema])[0]["description"]
            yield f"JOBFLOW[{key!r}] is {value!r}. Use {wanted}."


@functools.cache
def conf() -> Settings:
    for problem in problems():
        raise ImproperlyConfigured(problem)
    return msgspec.convert(_given(), Settings)


@receiver(setting_changed)
def _reread(setting: str, **kwargs: Any) -> None:
    if setting == "JOBFLOW":
        conf.cache_clear()
