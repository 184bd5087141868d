"""When a schedule occurs. Moments are microseconds since the epoch."""

import bisect
import difflib
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from django.utils.timezone import get_default_timezone

from django_jobflow.definition.options import seconds
from django_jobflow.errors import DefinitionError
from django_jobflow.rules.record import SECOND

_SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * sun",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_NAMES = (
    "monday tuesday wednesday thursday friday saturday sunday january february march april"
    " may june july august september october november december"
)
_CRON_FORM = (
    'Use five fields (minute, hour, day of month, month, day of week) as in "0 6 * * mon", or one'
    f" of {', '.join(_SHORTHANDS)}. For seconds, use every=."
)


@dataclass(frozen=True)
class Every:
    """Multiples of an interval since the epoch, so that no restart shifts them."""

    interval: int

    def __str__(self) -> str:
        return f"every {timedelta(microseconds=self.interval)}"

    def after(self, moment: int) -> int:
        return (moment // self.interval + 1) * self.interval


@dataclass(frozen=True)
class Cron:
    expression: str
    zone: tzinfo

    def __str__(self) -> str:
        return f"{self.expression} ({self.zone})"

    def after(self, moment: int) -> int:
        start = datetime.fromtimestamp(moment // SECOND, self.zone)
        found = (round(each.timestamp()) * SECOND for each in CronSim(self.expression, start))
        # From inside a repeated hour, cronsim may answer with a time in its first pass.
        return next(each for each in found if each > moment)


Timing = Every | Cron


def latest(timing: Timing, first: int, now: int) -> int:
    """The last occurrence from `first`, which is one, up to `now`."""
    moments = range(first, now)
    passed = bisect.bisect_right(moments, now, key=timing.after)
    return timing.after(moments[passed - 1]) if passed else first


def timing_of(cron: object, every: object, zone: object) -> Timing:
    if (cron is None) == (every is None):
        raise DefinitionError('Give exactly one of cron="0 6 * * *" and every=timedelta(hours=1).')
    if cron is not None:
        return Cron(_expression(cron), _zone(zone))
    if zone is not None:
        raise DefinitionError(
            f"timezone is {zone!r}, but every= ignores the wall clock. Drop it, or use cron=."
        )
    if (interval := seconds(every, "every")) < 1:
        raise DefinitionError(f"every is {every!r}. Use one second or more.")
    return Every(round(interval * SECOND))


def _expression(cron: object) -> str:
    text = " ".join(cron.lower().split()) if isinstance(cron, str) else ""
    text = re.sub(r" ?([,/-]) ?", r"\1", _SHORTHANDS.get(text, text)).replace("?", "*")
    text = re.sub(r"[a-z]{4,}", _abbreviate, text)
    text = re.sub(r"(?<!sun)-sun", "-7", text)  # Sunday is 0, which no range can end on.
    try:
        if len(text.split()) != 5:
            raise CronSimError("Wrong number of fields")
        next(CronSim(text, datetime.now(UTC)))
    except CronSimError as error:
        raise DefinitionError(f"cron is {cron!r:.120}. {error}. {_CRON_FORM}") from None
    except StopIteration:
        raise DefinitionError(f"cron is {cron!r:.120}, which never occurs. {_CRON_FORM}") from None
    return text


def _abbreviate(word: re.Match[str]) -> str:
    return word[0][:3] if f" {word[0]}" in f" {_NAMES}" else word[0]


def _zone(given: object) -> tzinfo:
    if given is None:
        return get_default_timezone()
    if isinstance(given, tzinfo):
        return given
    known = {name.lower(): name for name in available_timezones()}
    typed = str(given).strip().lower().replace(" ", "_")
    if typed in known:
        return ZoneInfo(known[typed])
    near = difflib.get_close_matches(typed, known, n=1)
    fix = f"Did you mean {known[near[0]]!r}?" if near else 'Use a name such as "Europe/Berlin".'
    raise DefinitionError(f"timezone is {given!r:.120}, which is unknown. {fix}")
