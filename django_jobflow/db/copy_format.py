"""PostgreSQL's COPY text format, made a column at a time: far faster than the drivers' writers."""

from collections.abc import Iterator, Sequence
from typing import Any

from django_jobflow.rules.columns import Columns

_BLOCK = 120_000  # characters, roughly
_ESCAPES = str.maketrans({"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r"})


def blocks(columns: Columns) -> Iterator[str]:
    """A few lines at a time, so that memory stays small and the server works meanwhile."""
    tail = "".join(f"\t{value}" for value in _texts([*columns.shared.values()])) + "\n"
    longest = max(map(len, filter(None, columns.varying.get("args", ()))), default=0)
    step = max(1, _BLOCK // (len(tail) + longest + 100))
    for start in range(0, columns.size, step):
        varying = [_texts(values[start : start + step]) for values in columns.varying.values()]
        yield tail.join(map("\t".join, zip(*varying, strict=True))) + tail


def _texts(values: Sequence[Any]) -> Sequence[str]:
    try:
        joined, texts = "".join(values), values
    except TypeError:
        texts = list(map(str, values))
        joined = "".join(texts)
    if any(special in joined for special in "\t\n\r"):
        texts = [text.translate(_ESCAPES) for text in texts]
    elif "\\" in joined:
        texts = [text.replace("\\", "\\\\") for text in texts]
    if texts is values or None not in values:
        return texts
    return ["\\N" if value is None else text for value, text in zip(values, texts, strict=True)]
