"""Durations and moments as people read them."""

from datetime import datetime

from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from django_jobflow import db
from django_jobflow.models.fields import to_micros, to_utc
from django_jobflow.rules.record import SECOND

_UNITS = ((86_400, "d"), (3_600, "h"), (60, "min"), (1, "s"))


def span(seconds: float | None, parts: int = 2) -> str:
    if seconds is None:
        return ""
    if seconds < 0.001:
        return "< 1 ms"
    if seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    if seconds < 10 and parts > 1:
        return f"{seconds:.1f} s"
    left, words = round(seconds), []
    for size, unit in [(size, unit) for size, unit in _UNITS if size <= round(seconds)][:parts]:
        count, left = divmod(left, size)
        if count:
            words.append(f"{count} {unit}")
    return " ".join(words)


def seconds_since(moment: datetime) -> float:
    return (db.now() - to_micros(moment)) / SECOND


def relative(moment: datetime) -> str:
    age = seconds_since(moment)
    if abs(age) < 1:
        return _("just now")
    return (_("%s ago") if age > 0 else _("in %s")) % span(abs(age), parts=1)


def local(micros: int) -> datetime:
    return to_utc(micros).astimezone(timezone.get_current_timezone())


def exact(moment: datetime) -> str:
    return f"{local(to_micros(moment)):%Y-%m-%d %H:%M:%S}"


def brief(moment: datetime | None) -> SafeString | None:
    """Such as "5 min ago", with the exact time as its tooltip."""
    if moment is None:
        return None
    return format_html('<span title="{}">{}</span>', exact(moment), relative(moment))


def full(moment: datetime | None) -> SafeString | None:
    if moment is None:
        return None
    return format_html('{} <span class="jf-quiet">({})</span>', exact(moment), relative(moment))
