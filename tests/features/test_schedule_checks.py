from datetime import UTC, datetime, timedelta

import pytest
from django.core import checks

from django_jobflow import chain, schedule
from django_jobflow.definition.schedule import declared
from django_jobflow.models.fields import to_datetime, to_micros
from tests.app.jobs import echo, noop

pytestmark = pytest.mark.usefixtures("no_schedules")


def errors():
    return [found.msg for found in checks.run_checks(tags=["jobflow"]) if found.is_serious()]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"cron": " @Daily\n"}, "01-08 00:00"),
        ({"cron": "@weekly"}, "01-13 00:00"),
        ({"cron": "  0\t6  * *   MoN "}, "01-14 06:00"),
        ({"cron": "0 6 * * Thurs, Friday"}, "01-10 06:00"),
        ({"cron": "0 6 * * sat - sun"}, "01-12 06:00"),
        ({"cron": "0 6 L February ?"}, "02-28 06:00"),
        ({"cron": "0 13 * * *", "timezone": " america/new york"}, "01-07 18:00"),
        ({"every": timedelta(hours=6)}, "01-07 18:00"),
    ],
)
def test_a_timing_is_taken_as_people_type_it(settings, options, expected):
    settings.TIME_ZONE = "UTC"
    schedule("report", noop(), **options)
    assert errors() == []
    upcoming = declared()[0].timing.after(to_micros(datetime(2030, 1, 7, 12, tzinfo=UTC)))
    assert f"{to_datetime(upcoming):%m-%d %H:%M}" == expected


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cron": "0 25 * * *"}, ["'0 25 * * *'", "Bad hour", "five fields"]),
        ({"cron": "0 0 6 * * *"}, ["Wrong number of fields", "every="]),
        ({"cron": "@reboot"}, ["'@reboot'", "@daily"]),
        ({"cron": "0 0 30 2 *"}, ["Bad day-of-month"]),
        ({"cron": "0 0 * * monkey"}, ["Bad day-of-week"]),
        ({"cron": "0 0 */31 * mon#2"}, ["never occurs"]),
        ({"cron": 5}, ["cron is 5"]),
        ({"cron": "@daily", "timezone": "Europe/Berln"}, ["'Europe/Berln'", "'Europe/Berlin'"]),
        ({"every": 0}, ["every is 0", "one second"]),
        ({"every": "5m"}, ["'5m'", "timedelta"]),
        ({"every": 60, "timezone": "UTC"}, ["'UTC'", "cron="]),
        ({"every": 60, "cron": "@daily"}, ["exactly one"]),
        ({}, ["exactly one"]),
        ({"every": 60, "overlap": "no"}, ["'no'", "True or False"]),
        ({"every": 60, "job": noop}, ["noop(...)"]),
        ({"every": 60, "job": chain([noop()])}, ["a job that returns it"]),
        ({"every": 60, "job": echo(object())}, ["value"]),
    ],
)
def test_a_wrong_schedule_is_a_check_error_with_the_value_and_the_fix(options, words):
    schedule("report", **{"job": noop(), **options})
    [message] = errors()
    for word in ["'report'", *words]:
        assert word in message


def test_a_name_belongs_to_one_schedule():
    schedule("report", noop(), every=60)
    schedule(" report ", echo(1), every=90)
    [message] = errors()
    assert "tests.app.jobs.noop has this name too" in message
    assert [each.job for each in declared()] == [noop()]
