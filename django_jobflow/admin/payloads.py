"""Stored JSON as text for a page, with secrets masked as on Django's debug page."""

import inspect
import json
from annotationlib import Format
from collections.abc import Mapping
from typing import Any

import msgspec
from django.template.defaultfilters import filesizeformat
from django.utils.translation import gettext as _
from django.views.debug import SafeExceptionReporterFilter, get_default_exception_reporter_filter

from django_jobflow.rules.text import clean

_READ = 200_000  # bytes of one value. Only what has been read in full can be masked.
_SHOWN = 10_000  # characters of one value
_FIELDS = 100
Fields = list[tuple[str, str]]


class _Call(msgspec.Struct):
    args: list[msgspec.Raw] = []
    kwargs: msgspec.Raw = msgspec.Raw(b"{}")


def of_json(text: str | None) -> Fields:
    """An object gives its fields. Any other value gives one field with no name."""
    if not text or text == "null":
        return []
    try:
        stored = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    except msgspec.DecodeError, RecursionError:
        stored = {}
    if not stored or len(stored) > _FIELDS:
        return [] if text == "{}" else [("", _show("", text.encode()))]
    return [(clean(name, 200), _show(name, bytes(raw))) for name, raw in stored.items()]


def of_call(text: str | None, task: Any) -> Fields:
    """A task's arguments. One given by position is hidden unless its name can be found."""
    call = msgspec.json.decode(text or "{}", type=_Call)
    signature = task and inspect.signature(task.func, annotation_format=Format.STRING)
    parameters = signature.parameters.values() if task else ()
    names = [each.name for each in parameters][task.takes_context :] if task else []
    # Values past the last name belong to *args.
    starred = next((each.name for each in parameters if each.kind is each.VAR_POSITIONAL), None)
    names = names[: names.index(starred)] if starred else names
    fields = []
    for index, raw in enumerate(call.args[:_FIELDS]):
        name = names[index] if index < len(names) else starred
        fields.append((name or f"#{index + 1}", _show(name, bytes(raw)) if name else _("Hidden.")))
    return fields + of_json(bytes(call.kwargs).decode())


def of_meta(meta: Mapping[str, Any]) -> Fields:
    return of_json(msgspec.json.encode(meta).decode())


def _show(name: str, raw: bytes) -> str:
    too_large = _("Too large to show (%s).") % filesizeformat(len(raw))
    if len(raw) > _READ:
        return too_large
    masker: SafeExceptionReporterFilter = get_default_exception_reporter_filter()
    try:
        value = masker.cleanse_setting(name, json.loads(raw))
        text = json.dumps(value, ensure_ascii=False)
        if len(text) > 80:
            text = json.dumps(value, ensure_ascii=False, indent=2)
    except RecursionError, ValueError:
        return too_large
    return clean(
        masker.cleansed_substitute if value == masker.cleansed_substitute else text, _SHOWN
    )
