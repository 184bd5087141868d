"""PostgreSQL's COPY text format, made a column at a time: far faster than the drivers' writers."""

from collections.abc import Sequence
from typing import Any

from django_jobflow.rules.columns import Columns

_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


def lines(columns: Columns) -> str:
    tail = "".join(f"\t{value}" for value in _texts([*columns.shared.values()])) + "\n"
    varying = [_texts(values) for values in columns.varying.values()]
    return tail.join(map("\t".join, zip(*varying, strict=True))) + tail


def _texts(values: Sequence[Any]) -> Sequence[str]:
    try:
        joined = "".join(values)
    except TypeError:
        if set(map(type, values)) == {int}:
            return list(map(str, values))
        return [
            "\\N" if v is None else v.translate(_ESCAPES) if isinstance(v, str) else str(v)
            for v in values
        ]
    if any(special in joined for special in "\t\n\r"):
        return [value.translate(_ESCAPES) for value in values]
    return [value.replace("\\", "\\\\") for value in values] if "\\" in joined else values
