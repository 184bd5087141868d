from functools import partial
from uuid import uuid4

import pytest
from django.contrib.auth.models import User

from django_jobflow import batch, chain, db, dispatch_many
from django_jobflow.admin import paging
from django_jobflow.engine import watches
from django_jobflow.engine.presence import Presence
from django_jobflow.models import Node, Watch, Worker
from tests.admin.visitor import BASE, address
from tests.app.jobs import boom, noop, note

TWO_DAYS = 2 * 86_400 * 1_000_000


def all_pages(root, where, link="Next page"):
    pages = [root.open(where)]
    while following := pages[-1].link(link):
        pages.append(root.open(following))
    return pages


def test_pipelines_lists_the_outermost_ones_newest_first(root, drain):
    older = chain([batch([noop(), boom()], name="Inner")], name="Older").dispatch()
    noop().dispatch()
    drain()
    newer = batch([noop()]).dispatch(owner=User.objects.create_user("ada"))

    page = root.open("pipeline/")

    assert page.rows == [newer.id, older.id]
    assert "Batch waiting 0 of 1 ada" in page.text
    assert "Older failed 1 job failed 1 of 2" in page.text
    assert root.open("pipeline/?type=chain").rows == [older.id]
    assert root.open("pipeline/?status=waiting").rows == [newer.id]
    assert root.open("pipeline/?q=inner").rows == [older.children[0].id]


def test_jobs_are_filtered_by_status_queue_type_error_and_time(root, drain):
    failed, done = boom().dispatch(), note("old").on_queue("mail").dispatch()
    drain()
    Node.objects.update(created_at=db.now() - TWO_DAYS)
    ready, later = noop().dispatch(), noop().delay_for(600).dispatch()
    held = noop().using(concurrency=1).dispatch()

    expected = {
        "status=failed": [failed],
        "status=succeeded": [done],
        "status=waiting": [held, later, ready],
        "status=ready": [ready],
        "status=scheduled": [later],
        "status=held": [held],
        "status=running": [],
        "queue=mail": [done],
        "type=tests.app.jobs.boom": [failed],
        "error=ValueError": [failed],
        "age=day": [held, later, ready],
        "status=failed&age=hour": [failed],  # By when it failed.
    }
    for query, runs in expected.items():
        assert root.open(f"job/?{query}").rows == [run.id for run in runs], query


def test_search_finds_by_name_owner_and_id(root):
    ada = User.objects.create_user("ada", "countess@example.com")
    hers, other = chain([noop()], name="Monthly export").dispatch(owner=ada), note("x").dispatch()

    for text in ("  EXPORT monthly ", "Ada", "countess@"):
        assert root.open(f"pipeline/?q={text}").rows == [hers.id]
    assert root.open("job/?q=ada").rows == [hers.children[0].id]
    assert root.open("job/?q=note").rows == [other.id]
    for text in (f" {hers.id} ", hers.id.hex.upper()):
        assert root.client.get(f"{BASE}job/", {"q": text}).url == address(hers)
    assert "Nothing matches" in root.open(f"job/?q={uuid4()}").text


def test_paging_gives_each_row_once_though_many_share_a_time(root):
    first = noop().dispatch(id=uuid4()).id
    ids = [first, *dispatch_many(noop() for _ in range(110))]
    ids += [noop().dispatch().id for _ in range(5)]

    pages = all_pages(root, "job/")

    assert [len(page.rows) for page in pages] == [50, 50, 16]
    assert [row for page in pages for row in page.rows] == ids[::-1]
    # A search or filter chosen on a later page begins again at the newest row.
    assert len(pages[1].find('after[="]')) == 1


def test_paging_keeps_chains_and_batches_in_one_order(root):
    ids = dispatch_many((batch if index % 3 else chain)([noop()]) for index in range(100))
    ids += [(chain if index % 9 else batch)([noop()]).dispatch().id for index in range(60)]

    assert [row for page in all_pages(root, "pipeline/") for row in page.rows] == ids[::-1]


def test_a_search_of_a_long_history_stops_and_offers_to_go_on(root, monkeypatch):
    monkeypatch.setattr(paging, "WINDOW", 4)
    wanted = [(note("x") if index % 6 == 0 else noop()).dispatch().id for index in range(14)][::6]

    pages = all_pages(root, "job/?q=note", "Search further back")

    assert [page.rows for page in pages] == [[run_id] for run_id in reversed(wanted)]
    assert "Searched back to" in pages[0].text


@pytest.mark.parametrize(
    "query",
    [
        "after=x",
        f"after={'9' * 30}",
        "after=1_x",
        "parent=x",
        f"parent={uuid4()}",
        "age=x",
        "queue=%00",
        "q=%00",
        "status=x",
        "o=1",
        "p=9",
        "all=",
        "_popup=1",
        "_facets=1",
    ],
)
def test_a_mistyped_address_still_gives_a_list(root, query):
    noop().dispatch()
    assert "Jobs" in root.open(f"job/?{query}").text


def test_a_watch_whose_process_died_is_listed_as_failed(root):
    run = Watch.objects.start("Import")
    gone = Presence(serves_queues=False, run_id=db.key(run.id), pid=2**31 - 1)
    db.transact(partial(watches.begin, db.key(run.id), db.new_key(), gone))
    assert "Import running" in root.open("watch/").text

    Worker.objects.update(beat_at=db.now() - TWO_DAYS)

    assert "Import failed WorkerLost" in root.open("watch/").text
