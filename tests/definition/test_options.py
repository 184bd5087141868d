import json
from datetime import timedelta

import pytest

from django_jobflow.definition.options import Options, exponential, normalise, override, seconds
from django_jobflow.errors import DefinitionError


def options(**keywords):
    return override(Options(), json.loads(json.dumps(normalise(keywords))))


@pytest.mark.parametrize(
    ("option", "written", "read"),
    [
        ("queue", " mail ", "mail"),
        ("queue", None, None),
        ("priority", -(2**31) + 1, -(2**31) + 1),
        ("max_retries", -3, 0),
        ("backoff", timedelta(minutes=1), 60),
        ("backoff", [1, timedelta(seconds=2)], (1, 2)),
        ("backoff", exponential(1, 8, 0), exponential(1, 8, 0)),
        ("timeout", timedelta(hours=1), 3600),
        ("expires_after", 5, 5),
        ("weight", 0, 0),
        ("concurrency", 2, 2),
        ("rate_limit", "100/m", (100, 60)),
        ("rate_limit", " 10 / HOUR ", (10, 3600)),
        ("rate_limit", "3/10s", (3, 10)),
        ("rate_limit", "5 per 2 days", (5, 172800)),
    ],
)
def test_an_option_survives_being_stored(option, written, read):
    assert getattr(options(**{option: written}), option) == read


@pytest.mark.parametrize(
    ("option", "value"),
    [
        *[("queue", name) for name in ("", " ", "a,b", "a\0b", "x" * 101, 5)],
        *[("priority", number) for number in (2**31, -(2**31), 1.5, True, "high")],
        *[("backoff", delay) for delay in ([], [1, -1], "10m", None, True, exponential)],
        *[("weight", weight) for weight in (-1, float("nan"), 1e7)],
        *[("rate_limit", rate) for rate in ("0/m", "5/0s", "5/ms", "fast", 100, "5/99999d")],
        ("max_retries", None),
        ("timeout", 0),
        ("atomic", "yes"),
        ("concurrency", 0),
    ],
)
def test_a_bad_value_is_refused_by_the_name_of_its_option(option, value):
    with pytest.raises(DefinitionError, match=rf"^{option}\S* is .*\. Use "):
        normalise({option: value})


@pytest.mark.parametrize("value", [float("nan"), float("inf"), -1, True, 1e10, 10**400, "5", None])
def test_an_impossible_duration_is_refused(value):
    with pytest.raises(DefinitionError, match="The wait is"):
        seconds(value, "The wait")


def test_a_misspelt_option_gets_the_nearest_spelling():
    with pytest.raises(DefinitionError, match=r"max_retry=3 .* Did you mean 'max_retries'"):
        normalise({"max_retry": 3})


def test_an_override_keeps_the_other_options_and_can_clear_one():
    before = options(timeout=5, backoff=exponential(), rate_limit="1/s")
    after = override(before, normalise({"timeout": None}))
    assert after == options(backoff=exponential(), rate_limit="1/s")


def test_the_last_delay_of_a_list_repeats():
    assert [options(backoff=[1, 5]).delay_after(n) for n in (1, 2, 3)] == [1, 5, 5]


def test_an_exponential_backoff_doubles_up_to_its_cap():
    doubling = options(backoff=exponential(2, 10, jitter=0))
    assert [doubling.delay_after(n) for n in (1, 2, 3, 4, 10**9)] == [2, 4, 8, 10, 10]


def test_jitter_only_shortens_a_delay():
    delays = {options(backoff=exponential(100, jitter=0.5)).delay_after(1) for _ in range(50)}
    assert len(delays) > 1
    assert all(50 <= delay <= 100 for delay in delays)


@pytest.mark.parametrize("wrong", [{"cap": 1}, {"jitter": 2}, {"base": -1}])
def test_an_impossible_exponential_backoff_is_refused(wrong):
    with pytest.raises(DefinitionError, match=next(iter(wrong))):
        exponential(**wrong)
