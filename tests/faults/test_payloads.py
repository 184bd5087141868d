"""Text that databases and pipes dislike, through a real worker."""

import pytest
from django.db import connection

from django_jobflow import JobflowError, batch, chain, watch
from django_jobflow.conf import conf
from django_jobflow.models import Node
from tests.app.jobs import boom, echo, note, written
from tests.app.models import Entry
from tests.faults import jobs
from tests.faults.jobs import AWKWARD
from tests.faults.observing import only_on, rows
from tests.faults.own_database import connected_to

STORABLE = AWKWARD.replace("\ud800", "")


def test_awkward_text_is_cleaned_kept_or_refused_and_the_job_always_ends(worker):
    worker()
    run = jobs.raises_awkwardly().dispatch().wait(60)
    assert (run.status, run.error.type) == ("failed", "ValueError")
    for text in run.error.message, run.message:
        assert text.startswith("nul\\x00 surrogate\\ud800 emoji\N{ROCKET}")
        assert len(text) <= 2000

    assert echo(STORABLE).dispatch().wait(30).result == STORABLE
    assert batch([echo(STORABLE)] * 50).dispatch().wait(30).result == [STORABLE] * 50
    with pytest.raises(JobflowError, match="value"):
        echo(AWKWARD).dispatch()
    run = jobs.returns_awkward_text().dispatch().wait(30)
    assert (run.status, run.error.type) == ("failed", "EncodingError")


@pytest.mark.parametrize(("text", "stored_size"), [("x", 1), ("\N{ROCKET}", 4), ("it's \\", 7)])
def test_arguments_and_results_work_up_to_the_limit_and_are_refused_past_it(
    worker, text, stored_size
):
    worker()
    times = (conf().MAX_PAYLOAD - len('{"text":""}')) // stored_size
    fitting = [jobs.repeats(text, times), jobs.measures(text * times)]
    run = batch(fitting).dispatch().wait(90)
    assert run.status == "succeeded", run.error
    assert run.result == [text * times, len(text) * times]

    run = jobs.repeats(text, times + 20).dispatch().wait(60)
    assert (run.status, run.error.type) == ("failed", "LimitExceeded")
    before = Node.objects.count()
    with pytest.raises(JobflowError, match="MAX_PAYLOAD"):
        jobs.measures(text * (times + 20)).dispatch()
    assert Node.objects.count() == before


@pytest.fixture
def latin1_database(transactional_db):
    name = f"{connection.settings_dict['NAME']}_latin1"
    rows(f"CREATE DATABASE {name} CHARACTER SET latin1")
    try:
        with connected_to({"NAME": name}):
            yield
    finally:
        rows(f"DROP DATABASE {name}")


@only_on("mysql")
def test_any_text_is_stored_in_a_database_with_a_narrow_character_set(latin1_database, worker):
    worker()
    members = [echo(STORABLE), jobs.raises_awkwardly()]
    run = batch(members, name="\N{ROCKET}").allow_failures().dispatch().wait(60)
    assert (run.name, run.result) == ("\N{ROCKET}", [STORABLE, None])
    assert "\N{ROCKET}" in run.failures[0].error.message


@only_on("mysql")
def test_a_result_that_the_database_refuses_fails_its_job_alone(worker):
    [[packet]] = rows("SELECT @@max_allowed_packet")
    worker(MAX_PAYLOAD=packet)
    run = batch([jobs.repeats("'", packet // 2 + 1), echo(1)]).allow_failures().dispatch().wait(90)
    assert (run.result, run.failures[0].error.type) == ([None, 1], "EncodingError")


def outline(run):
    error = run.error and (run.error.type, run.error.message)
    below = [outline(child) for child in run.children + run.callbacks]
    return run.name, run.status, run.result, run.tries, run.counts, run.progress, error, below


def test_a_worker_and_dispatch_sync_end_a_failing_pipeline_alike(worker):
    members = batch([note("ok"), boom()]).catch(note("batch failed"))
    work = chain([members, note("later")]).catch(note("chain failed"))
    with pytest.raises(ValueError, match="boom"):
        work.dispatch_sync()
    here = outline(watch(Node.objects.get(parent_id=None).id)), sorted(written())
    Entry.objects.all().delete()
    worker()
    assert (outline(work.dispatch().wait(30)), sorted(written())) == here
    assert here[1] == ["batch failed", "boom", "chain failed", "ok"]
