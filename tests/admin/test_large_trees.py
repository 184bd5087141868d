import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from django_jobflow import batch, chain, dispatch_many
from django_jobflow.admin import diagram
from tests.app.jobs import boom, echo, noop


def noops(count):
    return [noop() for _ in range(count)]


def queries_of(root, where, page="change"):
    root.open(where, page)  # Fills Django's caches.
    with CaptureQueriesContext(connection) as queries:
        root.open(where, page)
    return [query["sql"] for query in queries]


def test_a_wide_batch_folds_with_its_failures_first_and_opens_on_demand(root, drain):
    run = batch([*noops(68), boom(), noop()]).allow_failures().dispatch()
    drain()
    members = [member.id for member in run.children]

    page = root.open(run)
    assert page.boxes == [run.id, members[68], *members[:4]]
    assert "65 more 65 succeeded" in page.text

    page = root.open(page.link("65 more"))
    assert page.boxes == [run.id, members[68], *members[:49]]

    first = root.open(page.link("20 more"))
    assert first.rows + root.open(first.link("Next page")).rows == members
    assert root.open(f"job/?parent={run.id}&status=failed").rows == [members[68]]


def test_a_long_chain_folds_around_the_step_that_it_has_reached(root, drain):
    run = chain([*noops(10), boom(), *noops(4_989)]).dispatch()
    drain()
    steps = [step.id for step in run.children]

    page = root.open(run)

    assert page.boxes == [run.id, steps[0], *steps[9:12], steps[-1]]
    assert page.find(r"<strong>([\d,]+) more") == ["8", "4,987"]
    assert "4,990 jobs will run" in root.open(run, "retry").text
    opened = root.open(page.link("8 more"))
    assert root.open(opened.link("4,950 more")).rows[0] == steps[49]


def test_a_tree_100_levels_deep_can_be_walked_down_and_up(root, drain):
    work = boom("at the bottom")
    for level in range(100):
        work = (chain if level % 2 else batch)([work], name=f"Level {99 - level}")
    run = work.dispatch()
    drain()

    page = root.open(run)
    assert len(page.boxes) == diagram.LEVELS + 1
    assert root.open(page.link("Open")).find("<h1>(.*?)</h1>") == [f"Level {diagram.LEVELS}"]
    bottom = root.open(page.link("boom"))
    assert "Level 0 / … / Level 96 / Level 97 / Level 98 / Level 99 / boom" in bottom.text
    assert "1 job will run" in root.open(bottom.link("Retry")).text
    root.do("delete", run)
    assert root.open("job/").rows == []


def test_a_bushy_tree_draws_a_bounded_number_of_boxes(root):
    work = batch(noops(8))
    for _ in range(3):
        work = batch([work] * 8)
    run = work.dispatch()

    page = root.open(run)

    assert len(page.boxes) <= diagram.ROOM + diagram.WHOLE + 1
    assert len(root.open(page.link("Open")).boxes) == len(page.boxes) + 8


@pytest.mark.parametrize("page", ["change", "retry"])
def test_a_pipelines_queries_do_not_grow_with_its_width(root, drain, page):
    runs = [batch([boom(), *noops(size)]).catch(noop()).dispatch() for size in (10, 6_000)]
    drain()

    small, large = (queries_of(root, run, page) for run in runs)

    assert len(small) == len(large)
    assert not [sql for sql in large if "result" in sql or "args" in sql]


def test_lists_take_a_fixed_number_of_queries_and_read_no_payload(root, admin_user):
    def add(count):
        dispatch_many((chain([echo("x" * 1000)]) for _ in range(count)), owner=admin_user)

    lists = ["overview/", "job/", "job/?q=admin&status=waiting", "pipeline/", "watch/", "worker/"]
    add(60)
    before = [len(queries_of(root, where)) for where in lists]
    add(600)
    after = [queries_of(root, where) for where in lists]

    assert [len(queries) for queries in after] == before
    for sql in (sql for queries in after for sql in queries):
        assert "args" not in sql
        assert "result" not in sql
        assert "COUNT(*)" not in sql or "LIMIT" in sql
