"""Text that databases and pipes dislike, through a real worker."""

import pytest

from django_jobflow import JobflowError, batch, chain, watch
from django_jobflow.conf import conf
from django_jobflow.models import Node
from tests.app.jobs import boom, echo, note, written
from tests.app.models import Entry
from tests.faults import jobs
from tests.faults.jobs import AWKWARD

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
