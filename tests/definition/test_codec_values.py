import enum
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, NewType, NotRequired, TypedDict
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest
from django.core.files.base import ContentFile
from django.db.models import TextChoices
from django.http import QueryDict
from django.utils.safestring import mark_safe
from django.utils.translation import gettext_lazy
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from django_jobflow.errors import EncodingError, LimitExceeded
from tests.app.models import Entry
from tests.definition.carrier import carried, carrier

BERLIN = ZoneInfo("Europe/Berlin")


class Colour(TextChoices):
    RED = "r"


class Corner(enum.Enum):
    ORIGIN = (0, 0)


class Access(enum.Flag):
    READ = 1
    WRITE = 2


@dataclass(frozen=True)
class Tree:
    day: date
    branches: "list[Tree]" = field(default_factory=list)  # noqa: UP037


class Point(NamedTuple):
    x: int
    y: Decimal


class Line(TypedDict):
    text: str
    note: NotRequired[str]


def cyclic():
    loop = []
    loop.append(loop)
    return loop


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (str, "\0\t\n\\😀"),
        (int, -(10**40)),
        (Any, {"a": [1, 2.0, None, True]}),
        (datetime, datetime(2030, 10, 27, 2, 30, tzinfo=BERLIN, fold=1)),
        (datetime, datetime(2030, 1, 1)),
        (time, time(1, 2, 3, 4, tzinfo=UTC)),
        (timedelta, timedelta.max),
        (Decimal, Decimal("1.10")),
        (Path, Path("a/b c")),
        (bytes, b"\0\xff"),
        (Corner, Corner.ORIGIN),
        (Access, Access.READ | Access.WRITE),
        (Tree, Tree(date.min, [Tree(date.max)])),
        (Point, Point(1, Decimal(2))),
        (list[Line], [{"text": "a"}, {"text": "b", "note": "c"}]),
        (tuple, (1, "a")),
        (tuple[()], ()),
        (dict[tuple[int, int], UUID], {(1, 2): UUID(int=1)}),
        (Mapping[str, date], {"a": date.min}),
        (Sequence[int], (1, 2)),
        (Sequence[int], [1, 2]),
        (Literal[1, True, "a", Colour.RED], True),
        (Literal[1, True, "a", Colour.RED], Colour.RED),
        (str | Colour, Colour.RED),
        (str | date, "2030-01-01"),
        (date | datetime, datetime(2030, 1, 1)),
        (float | int | None, 1),
        (list[int] | list[str], ["1"]),
        (Annotated[NewType("Day", date), "note"], date.min),
        (Callable | None, None),
    ],
)
def test_a_value_comes_back_exactly(annotation, value):
    assert repr(carried(annotation, value)) == repr(value)


@pytest.mark.parametrize(
    ("annotation", "value", "back"),
    [
        (float, 1, 1.0),
        (list[float], [1], [1.0]),
        (Decimal, 1, Decimal(1)),
        (str, Colour.RED, "r"),
        (Colour, "r", Colour.RED),
        (str, mark_safe("<b>"), "<b>"),
        (str, gettext_lazy("Yes"), "Yes"),
        (Any, {"a": [gettext_lazy("Yes")]}, {"a": ["Yes"]}),
        (set[int], frozenset([1]), {1}),
    ],
)
def test_an_equal_value_of_a_near_type_is_accepted(annotation, value, back):
    assert repr(carried(annotation, value)) == repr(back)


REFUSED = {
    "tuple without a type": (Any, [(1, 2)], r"\[0\] .*got tuple"),
    "datetime without a type": (dict, {"at": datetime.min}, r"\['at'\] .*got datetime"),
    "integer keys without a type": (Any, {1: 2}, "str keys"),
    "nan": (float, float("nan"), "JSON has no nan"),
    "infinity in a list": (list[float], [float("inf")], "JSON has no inf"),
    "decimal nan": (Decimal, Decimal("NaN"), "NaN"),
    "integer that a float rounds": (float, 2**53 + 1, "expected float"),
    "endless integer": (int, 10**5000, "digits"),
    "text for a number": (int, "1", "expected int, got str"),
    "none for text": (str, None, "got None"),
    "text for a uuid": (UUID, str(UUID(int=1)), "expected UUID"),
    "datetime for a date": (date, datetime.min, r"\.date\(\)"),
    "tuple for a list": (list[int], (1,), "expected list"),
    "short tuple": (tuple[int, int], (1,), "tuple of 2"),
    "other literal": (Literal["a"], "b", "one of 'a'"),
    "other enum value": (Colour, "x", "member of Colour"),
    "no alternative": (int | date, "x", "int or date"),
    "missing key": (Line, {}, "requires the key 'text'"),
    "extra key": (Line, {"text": "", "more": 1}, "no key 'more'"),
    "inner field": (Tree, Tree(date.min, [Tree(1)]), r"\.branches\[0\]\.day"),
    "queryset": (list[Entry], Entry.objects.all(), "list of its instances"),
    "form data": (dict, QueryDict("a=1"), r"\.dict\(\)"),
    "django file": (ContentFile, ContentFile(b""), "storage name"),
    "open file": (Any, io.BytesIO(), "storage name"),
    "surrogate": (str, "\ud800", "surrogate"),
    "surrogate key": (Any, {"\ud800": 1}, "surrogate"),
    "cycle": (list, cyclic(), "contains itself"),
    "depth": (Any, nested(100_000), "too deeply"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_come_back_equal_is_refused_naming_job_and_field(case):
    annotation, value, reason = REFUSED[case]
    cls = carrier(annotation)
    with pytest.raises(EncodingError, match=f"Carrier: the argument cargo.*{reason}"):
        cls._type.encode(cls(value))


def test_the_size_limit_counts_bytes_of_arguments_and_results(settings):
    settings.JOBFLOW = {"MAX_PAYLOAD": 100}
    assert carried(str, "e" * 60) == "e" * 60
    with pytest.raises(LimitExceeded, match="MAX_PAYLOAD"):
        carried(str, "é" * 60)
    with pytest.raises(LimitExceeded, match="MAX_PAYLOAD"):
        carrier(str)._type.encode_result("é" * 60)


@pytest.mark.parametrize(
    ("annotation", "one", "same", "other"),
    [
        (Any, {"a": 1, "b": [2]}, {"b": [2.0], "a": 1}, {"a": 1}),
        (dict[int, str], {1: "a", 2: "b"}, {2: "b", 1: "a"}, {1: "b", 2: "a"}),
        (set[int], {0, 8}, {8, 0}, {0}),
        (Decimal, Decimal("1.0"), Decimal("1.00"), Decimal("1." + "0" * 40 + "1")),
        (
            datetime,
            datetime(2030, 1, 1, 1, tzinfo=BERLIN),
            datetime(2030, 1, 1, tzinfo=UTC),
            datetime(2030, 1, 1),
        ),
    ],
)
def test_equal_arguments_have_one_fingerprint(annotation, one, same, other):
    cls = carrier(annotation)
    one, same, other = (cls._type.fingerprint(cls(value)) for value in (one, same, other))
    assert one == same != other


FLOATS = st.floats(allow_nan=False, allow_infinity=False)
ZONES = st.sampled_from([None, UTC, BERLIN, timezone(timedelta(hours=-3, seconds=7))])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | FLOATS | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)
KEYS = st.sampled_from(
    [
        (bool, st.booleans()),
        (int, st.integers()),
        (float, FLOATS),
        (str, st.text()),
        (bytes, st.binary()),
        (date, st.dates()),
        (time, st.times()),
        (datetime, st.datetimes(timezones=ZONES)),
        (timedelta, st.timedeltas()),
        (Decimal, st.decimals(allow_nan=False)),
        (UUID, st.uuids()),
        (Colour, st.sampled_from(Colour)),
    ]
)


def containers(inner):
    """Pairs of an annotation and a strategy for its values."""
    return st.one_of(
        inner.map(lambda a: (list[a[0]], st.lists(a[1], max_size=3))),
        inner.map(lambda a: (a[0] | None, a[1] | st.none())),
        KEYS.map(lambda a: (frozenset[a[0]], st.frozensets(a[1], max_size=2))),
        st.builds(lambda a, b: (a[0] | b[0], a[1] | b[1]), inner, inner),
        st.builds(lambda a, b: (tuple[a[0], b[0]], st.tuples(a[1], b[1])), inner, inner),
        st.builds(
            lambda a, b: (dict[a[0], b[0]], st.dictionaries(a[1], b[1], max_size=2)), KEYS, inner
        ),
    )


@seed(1)
@settings(max_examples=500, deadline=None, database=None)
@given(st.recursive(KEYS | st.just((Any, JSON)), containers, max_leaves=5), st.data())
def test_any_value_of_any_annotation_comes_back_equal(typed, data):
    annotation, values = typed
    job = carrier(annotation)(data.draw(values))
    text = job._type.encode(job)
    assert not set(text) & set("\0\t\n\r")
    assert job._type.decode(text) == job
    assert job._type.fingerprint(job._type.decode(text)) == job._type.fingerprint(job)
