import copy
from datetime import UTC, datetime, timedelta

import pytest
from django import tasks
from django.utils import timezone
from django.utils.translation import gettext_lazy

from django_jobflow.definition.decorator import job
from django_jobflow.definition.pipeline import batch, chain
from django_jobflow.definition.work import PLAIN, Setup
from django_jobflow.errors import DefinitionError, DispatchError
from tests.app.jobs import noop


@job
def step(number: int = 0):
    pass


def test_builders_return_copies():
    plain = batch([step()])
    built = plain.on_queue("a").with_priority(2).then(step(1)).then(step(2)).catch(step(3))
    built = built.finally_(step(4)).allow_failures().undo_on_failure()
    assert plain._setup is PLAIN
    assert list(built.members()) == [step()]
    assert built._setup == Setup(
        queue="a",
        priority=2,
        then=(step(1), step(2)),
        catch=(step(3),),
        finally_=(step(4),),
        allow_failures=True,
        undo=True,
    )


def test_the_last_word_on_an_option_wins():
    first = step().on_queue("a").using(queue="b", priority=1, timeout=5, weight=2)
    second = first.with_priority(3).using(timeout=6)
    assert first._setup == Setup({"timeout": 5, "weight": 2}, "b", 1)
    assert second._setup == Setup({"timeout": 6, "weight": 2}, "b", 3)


def test_the_last_of_a_delay_and_a_start_time_wins():
    moment = datetime(2030, 1, 1, tzinfo=UTC)
    assert step().delay_for(5).run_at(moment)._setup == Setup(run_at=moment.timestamp())
    assert step().run_at(moment).delay_for(timedelta(minutes=1))._setup == Setup(delay=60)


def test_a_naive_start_time_is_in_the_current_time_zone():
    with timezone.override("Asia/Tokyo"):
        later = step().run_at(datetime(2030, 1, 1, 9))
    assert later._setup.run_at == datetime(2030, 1, 1, tzinfo=UTC).timestamp()


@pytest.mark.parametrize("moment", [60, timedelta(1), "2030-01-01", datetime.max])
def test_an_impossible_start_time_is_refused(moment):
    with pytest.raises(DefinitionError, match="run_at"):
        step().run_at(moment)


@pytest.mark.parametrize(
    ("wrong", "advice"),
    [
        (lambda: None, "@job"),
        (step, r"step\(\.\.\.\)"),
        ([step()], r"chain\(\[\.\.\.\]\)"),
        (None, "not None"),
        ("step", "type str"),
    ],
)
def test_what_is_not_work_is_refused_as_a_callback_and_as_a_member(wrong, advice):
    with pytest.raises(DefinitionError, match=advice):
        step().catch(wrong)
    with pytest.raises(DefinitionError, match=f"(?s)Item 1 of chain.*{advice}"):
        chain([step(), wrong])


def test_a_django_task_is_pointed_to_from_task():
    with pytest.raises(DefinitionError, match="from_task"):
        step().then(tasks.task(send))


def send():
    pass


@pytest.mark.parametrize("build", [chain, batch])
@pytest.mark.parametrize("arguments", [[step()], ["abc"], [step()] * 2, [step()] * 3, [None]])
def test_members_come_in_one_iterable(build, arguments):
    with pytest.raises(DefinitionError, match=rf"Write {build.__name__}\(\[first, second\]\)"):
        build(*arguments)


def test_a_list_is_copied_and_can_be_read_again():
    steps = [step(1)]
    pipeline = step(0).chain(steps)
    steps.clear()
    assert list(pipeline.members()) == list(pipeline.members()) == [step(0), step(1)]


def test_a_generator_is_read_lazily_and_checked_as_it_goes():
    members = step(0).chain(each for each in [step(1), "wrong"]).members()
    assert [next(members), next(members)] == [step(0), step(1)]
    with pytest.raises(DefinitionError, match="Item 1"):
        next(members)


def test_a_spent_iterator_is_an_error_in_every_copy():
    pipeline = batch(map(step, range(2)))
    assert len(list(pipeline.on_queue("a").members())) == 2
    with pytest.raises(DispatchError, match="spent"):
        pipeline.members()


def test_a_generator_spent_elsewhere_is_not_an_empty_batch():
    steps = (step(number) for number in range(2))
    first, second = batch(steps), batch(steps)
    list(first.members())
    with pytest.raises(DispatchError, match="spent"):
        second.members()


@pytest.mark.parametrize(
    ("given", "name"),
    [(None, ""), (gettext_lazy("Yes"), "Yes"), (" a\0\ud800b\n", "a b"), ("x" * 300, "x" * 200)],
)
def test_a_name_is_made_storable(given, name):
    assert chain([], name=given).name == name


def test_a_very_deep_pipeline_can_be_built_shown_and_copied():
    deep = step()
    for _ in range(2000):
        deep = chain([step().then(deep)], name="deep")
    assert repr(copy.copy(deep.on_queue("a"))) == "<Chain 'deep' of 1>"
    assert deep != chain([deep])


@pytest.mark.parametrize("method", ["dispatch", "adispatch", "dispatch_sync", "using", "delay_for"])
@pytest.mark.parametrize("arguments", [(), (5,)])
def test_a_method_called_on_the_class_says_to_build_the_job_first(method, arguments):
    with pytest.raises(DefinitionError, match=rf"my_job\(...\).{method}"):
        getattr(noop, method)(*arguments)
