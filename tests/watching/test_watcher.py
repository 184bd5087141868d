import math
from datetime import date
from decimal import Decimal

import pytest

from django_jobflow import (
    EncodingError,
    LimitExceeded,
    Terminated,
    Watcher,
    batch,
    chain,
    current,
    job,
)
from tests.app.jobs import noop, write
from tests.app.models import Entry
from tests.processes import wait_for


@pytest.mark.parametrize(
    ("done", "total", "fraction"),
    [
        (0, 0, None),
        (12, 10, 1),
        (math.nan, 10, None),
        (1, math.inf, None),
        (-1, 10, 0),
        (1, -10, None),
        (Decimal("2.5"), 10, 0.25),
        (10**400, 10, 1),
        (3, None, None),
    ],
    ids=lambda value: str(value)[:5],
)
def test_odd_figures_give_a_sensible_bar(done, total, fraction):
    watcher = Watcher()
    watcher.progress(done, total)
    assert watcher.collect().fraction == fraction


def test_text_is_not_a_figure():
    with pytest.raises(TypeError, match="needs a number for done"):
        Watcher().progress("Reading")


def test_only_the_first_change_after_a_collection_wakes_anyone():
    calls = []
    watcher = Watcher(lambda: calls.append(1))
    assert watcher.collect() is None
    watcher.progress(1), watcher.notify("a"), watcher.ping()
    watcher.collect()
    watcher.ping()
    assert len(calls) == 2


def test_messages_are_cleaned_and_cut():
    watcher = Watcher()
    watcher.progress(1, message="\0\ud800" + "x" * 10_000_000)
    message = watcher.collect().message
    assert b"\0" not in message.encode()
    assert len(message) <= 1_100


def test_refused_metadata_loses_nothing():
    watcher = Watcher()
    watcher.set_meta(day=date(2030, 1, 2), ratio=math.nan)
    with pytest.raises(EncodingError):
        watcher.set_meta(file=object())
    with pytest.raises(LimitExceeded):
        watcher.set_meta(text="x" * 100_000)
    assert watcher.collect().meta == {"day": "2030-01-02", "ratio": None}


def test_track_counts_a_queryset_in_one_query(db, django_assert_num_queries):
    write("a"), write("b")
    watcher = Watcher()
    with django_assert_num_queries(1):
        seen = [watcher.collect().fraction for _ in watcher.track(Entry.objects.all(), start=2)]
    assert (seen, watcher.collect().done) == ([0.5, 0.75], 4)


def test_track_stops_between_items():
    seen = []
    watcher = Watcher(stop_requested=lambda: len(seen) == 2)
    with pytest.raises(Terminated):
        seen.extend(watcher.track(iter("abc")))
    assert (seen, watcher.collect().total) == (["a", "b"], None)


@job(weight=6)
def halfway() -> dict:
    current().watcher.progress(1, 2, "Half")
    return wait_for(lambda: (root := current().parent).message and root.as_dict())


def test_a_pipeline_has_one_weighted_percentage(transactional_db):
    run = chain([batch([noop(), chain([noop()])]), halfway(), noop().using(weight=2)])
    seen = run.dispatch_sync().children[1].result
    assert (seen["progress"], seen["done"], seen["total"]) == (50, 2, 4)
    assert seen["last_message"] == "Half"
    assert seen["eta"] is not None
