"""Where running code reports its progress. Calls only set fields; another thread stores them."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sized
from time import perf_counter_ns
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder

from django_jobflow.errors import EncodingError, LimitExceeded, Terminated
from django_jobflow.rules.record import Report
from django_jobflow.rules.text import clean

MAX_MESSAGE = 1_000  # characters
MAX_META = 32 * 1024  # bytes of JSON
_EXACT = 2**53  # Larger whole numbers do not survive a browser.


class Watcher:
    def __init__(
        self,
        on_change: Callable[[], object] = lambda: None,
        stop_requested: Callable[[], bool] = lambda: False,
    ) -> None:
        """`on_change` is called for the first change after each `collect`."""
        self._on_change = on_change
        self._stop_requested = stop_requested
        self._figures: tuple[float | None, float | None] = (None, None)
        self._message = ""
        self._meta: dict[str, Any] = {}
        self._seen = 0
        self.has_news = False
        self.saw_stop = False

    def progress(self, done: float, total: float | None = 100, message: object = None) -> None:
        """Report `done` of `total`. A total of None or 0 means that it is unknown."""
        if type(done) is int and type(total) is int:
            self._figures = done, total
        else:
            self._figures = (
                _number(done, "done"),
                None if total is None else _number(total, "total"),
            )
        if message is not None:
            self._message = message if type(message) is str else clean(message, MAX_MESSAGE)
        self.ping()

    def notify(self, message: object) -> None:
        """Set the line of text that watchers see."""
        self._message = "" if message is None else clean(message, MAX_MESSAGE)
        self.ping()

    def set_meta(self, **values: Any) -> None:
        """Add values to the metadata. Dates, decimals and UUIDs become text."""
        try:
            text = json.dumps(self._meta | values, cls=DjangoJSONEncoder, ensure_ascii=False)
        except (TypeError, ValueError, RecursionError) as error:
            raise EncodingError(f"set_meta() takes JSON values. {error}.") from None
        if len(data := text.encode(errors="replace")) > MAX_META:
            raise LimitExceeded(f"A job's metadata may hold at most {MAX_META:,} bytes of JSON.")
        self._meta = json.loads(data, parse_constant=lambda _: None, parse_int=_whole)
        self.ping()

    def ping(self) -> None:
        """Show that the work is alive."""
        self._seen = perf_counter_ns()
        if not self.has_news:
            self.has_news = True
            self._on_change()

    @property
    def termination_requested(self) -> bool:
        """Whether somebody has cancelled. Once this has been true, the work ends `cancelled`."""
        self.saw_stop = self.saw_stop or self._stop_requested()
        return self.saw_stop

    def track[T](
        self,
        iterable: Iterable[T],
        total: float | None = None,
        message: object = None,
        start: int = 0,
    ) -> Iterator[T]:
        """Yield the items, reporting each. `start` counts items that were done before these."""
        if total is None and isinstance(iterable, Sized):
            total = start + len(iterable)
        self.progress(start, total, message)
        for done, item in enumerate(iterable, start + 1):
            if self.termination_requested:
                raise Terminated("The run was cancelled.")
            yield item
            self.progress(done, total)

    def collect(self, clock_offset: int = 0) -> Report | None:
        """Everything reported so far, with its time moved to the database's clock."""
        self.has_news = False
        if not self._seen:
            return None
        done, total = map(_storable, self._figures)
        message = clean(self._message, MAX_MESSAGE)
        return Report(done, total, message, self._meta, self._seen // 1000 + clock_offset)


def _number(value: Any, name: str) -> float:
    if isinstance(value, str | bytes) or not hasattr(value, "__float__"):
        raise TypeError(f"progress() needs a number for {name}, not {value!r:.50}.")
    return value if type(value) is int else float(value)


def _storable(value: float | None) -> float | None:
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return None
    return max(0, min(value, _EXACT))


def _whole(text: str) -> int | str:
    return int(text) if abs(int(text)) < 2**63 else text
