from datetime import timedelta

import pytest
from django.utils import timezone

from django_jobflow import InvalidAction, Job, chain, current, job, schedule, watch
from django_jobflow.engine.schedules import Scheduler, run_now, set_paused
from django_jobflow.models import Node, Schedule
from tests.app.jobs import noop, write, written

pytestmark = pytest.mark.usefixtures("no_schedules")


@job
def stamp() -> None:
    moment = current().scheduled_for
    write(f"{timezone.localtime(moment) if moment.tzinfo else moment:%d %H:%M%z}")


@job
def stamp_in_pipeline():
    return chain([noop(), stamp()])


class Broken(Job):
    def handle(self):
        pass

    def unique_key(self):
        raise RuntimeError("no key")


@pytest.fixture
def at(clock, drain):
    """Ticks at each of the times, and runs what that dispatches."""
    usual = Scheduler()

    def tick(*moments, scheduler=usual, run=True):
        for moment in moments:
            clock.set(moment if "-" in moment else f"2030-01-07 {moment}")
            scheduler.tick()
            if run:
                drain()

    return tick


@pytest.fixture
def redeclare(no_schedules):
    from django_jobflow.definition.schedule import _declared

    def declare(cron):
        _declared.clear()
        schedule("report", stamp(), cron=cron)

    return declare


def test_a_new_schedule_starts_with_its_next_occurrence(at):
    schedule("report", stamp(), cron="0 6,18 * * *")
    at("12:00", "17:59:59")
    assert written() == []
    at("18:00", "18:00:30")
    assert written() == ["07 18:00+0100"]


def test_an_interval_keeps_its_beat_across_restarts(at):
    schedule("report", stamp(), every=timedelta(minutes=10))
    for moment in ("12:03", "12:11", "12:19", "12:24"):
        at(moment, scheduler=Scheduler())
    assert written() == ["07 12:10+0100", "07 12:20+0100"]


def test_a_schedule_follows_its_own_time_zone(at):
    schedule("report", stamp(), cron="0 6 * * mon", timezone="America/New_York")
    at("05:00", "06:00", "12:00")
    assert written() == ["07 12:00+0100"]


def test_the_steps_of_a_returned_pipeline_know_the_occurrence(at):
    schedule("report", stamp_in_pipeline(), cron="@hourly")
    at("12:30", "13:00:02")
    assert written() == ["07 13:00+0100"]


def test_only_the_latest_occurrence_catches_up_after_downtime(at):
    schedule("report", stamp(), cron="* * * * *")
    at("10:00:30")
    for _ in range(3):
        at("12:00:30", scheduler=Scheduler())
    at("12:01", "12:02")
    assert written() == ["07 12:00+0100", "07 12:01+0100", "07 12:02+0100"]


@pytest.mark.parametrize("use_tz", [True, False])
@pytest.mark.parametrize(
    ("start", "cron", "expected"),
    [
        ("2030-03-30", "30 2 * * *", ["30 02:30+0100", "31 03:00+0200", "01 02:30+0200"]),
        ("2030-03-30", "0 6 * * *", ["30 06:00+0100", "31 06:00+0200", "01 06:00+0200"]),
        ("2030-10-26", "30 2 * * *", ["26 02:30+0200", "27 02:30+0200", "28 02:30+0100"]),
        ("2030-10-26", "0 6 * * *", ["26 06:00+0200", "27 06:00+0100", "28 06:00+0100"]),
    ],
)
def test_a_daily_schedule_runs_once_a_day_across_clock_changes(
    clock, drain, settings, use_tz, start, cron, expected
):
    settings.USE_TZ = use_tz
    schedule("report", stamp(), cron=cron, overlap=True)
    clock.set(start)
    for _ in range(56 * 2):
        Scheduler().tick()
        clock.advance(1800)
    drain()
    assert written() == [text if use_tz else text[:-5] for text in expected]


@pytest.mark.parametrize("use_tz", [True, False])
def test_an_hourly_schedule_runs_in_both_passes_of_the_repeated_hour(clock, settings, use_tz):
    settings.USE_TZ = use_tz
    schedule("report", noop(), cron="30 * * * *", overlap=True)
    clock.set("2030-10-27 01:45")
    counts = []
    for _ in range(7):
        Scheduler().tick()
        counts.append(Node.objects.count())
        clock.advance(1800)
    assert counts == [0, 0, 1, 1, 2, 2, 3]


def test_a_first_sighting_in_the_repeated_hour_does_not_run_what_has_passed(at):
    schedule("report", stamp(), cron="30 2 * * *")
    at("2030-10-27 02:10+01:00", "2030-10-27 02:40+01:00")
    assert written() == []


@pytest.mark.parametrize(("overlap", "runs"), [(False, 2), (True, 3)])
def test_an_occurrence_is_skipped_while_the_last_is_unfinished(at, overlap, runs):
    schedule("report", stamp(), cron="* * * * *", overlap=overlap)
    at("12:00", "12:01", run=False)
    at("12:02", "12:02:30", "12:03")
    assert len(written()) == runs
    assert written()[-1] == "07 12:03+0100"


def test_a_deleted_last_run_blocks_nothing(at):
    schedule("report", stamp(), cron="* * * * *")
    at("12:00", "12:01")
    watch(Schedule.objects.get().last_run_id).forget()
    at("12:02")
    assert len(written()) == 2


def test_a_pause_drops_its_occurrences(at):
    schedule("report", stamp(), cron="* * * * *")
    set_paused("report", True)
    at("12:00", "12:01", "12:02:30")
    set_paused("report", False)
    at("12:02:40", "12:03")
    assert written() == ["07 12:03+0100"]


def test_run_now_adds_an_occurrence_and_keeps_the_next(at, drain):
    schedule("report", stamp(), cron="@hourly")
    at("12:20")
    run_id = run_now("report")
    with pytest.raises(InvalidAction, match="unfinished"):
        run_now("report")
    drain()
    assert watch(run_id).status == "succeeded"
    at("13:00")
    assert written() == ["07 12:20+0100", "07 13:00+0100"]


def test_actions_on_an_undeclared_schedule_are_refused(db):
    with pytest.raises(InvalidAction, match="'gone'"):
        run_now("gone")
    with pytest.raises(InvalidAction, match="'gone'"):
        set_paused("gone", True)


def test_a_changed_rule_does_not_run_its_own_past(at, redeclare):
    redeclare("0 6 * * *")
    at("05:00", "06:00")
    redeclare("0 9 * * *")
    at("12:00", "2030-01-08 06:00", "2030-01-08 09:00", scheduler=Scheduler())
    assert written() == ["07 06:00+0100", "08 09:00+0100"]


def test_an_occurrence_of_both_rules_survives_the_deploy_that_it_falls_in(at, redeclare):
    redeclare("0 6 * * *")
    at("05:59")
    redeclare("0 6 * * mon-fri")
    at("06:01", scheduler=Scheduler())
    assert written() == ["07 06:00+0100"]


def test_the_newer_worker_decides_until_it_is_gone(at, redeclare):
    old, new = Scheduler(), Scheduler()
    for minute in range(10):
        redeclare("*/2 * * * *")
        at(f"12:0{minute}", scheduler=old)
        if minute < 5:
            redeclare("*/3 * * * *")
            at(f"12:0{minute}:01", scheduler=new)
    assert written() == ["07 12:03+0100", "07 12:06+0100", "07 12:08+0100"]


def test_a_schedule_that_is_no_longer_declared_does_not_run(at):
    Schedule.objects.create(name="gone", rule="every 0:00:01", next_at=0)
    schedule("report", stamp(), cron="@yearly")
    at("12:00", "12:01")
    assert not Node.objects.exists()
    assert Schedule.objects.count() == 2


def test_a_schedule_that_raises_does_not_stop_the_others(at, caplog):
    schedule("broken", Broken(), cron="* * * * *")
    schedule("report", stamp(), cron="* * * * *")
    at("12:00", "12:01")
    assert written() == ["07 12:01+0100"]
    assert "The schedule 'broken' failed" in caplog.text


def test_ticks_are_free_with_no_schedule_and_rarely_query_with_one(
    clock, django_assert_num_queries
):
    scheduler = Scheduler()
    with django_assert_num_queries(0):
        scheduler.tick()
    schedule("report", stamp(), cron="@yearly")
    scheduler.tick()
    with django_assert_num_queries(2):
        for _ in range(40):
            clock.advance(0.25)
            scheduler.tick()
