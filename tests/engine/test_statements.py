"""On PostgreSQL, jobflow's statements may go around Django's cursor. That must never show."""

import pytest
from django.db import OperationalError, connection, transaction
from django.test.utils import CaptureQueriesContext

from django_jobflow import chain, db
from django_jobflow.db.session import NODE
from django_jobflow.models import Node
from django_jobflow.rules.columns import Columns
from tests.app.jobs import echo, noop

pytestmark = pytest.mark.django_db(transaction=True)
TEXTS = ["it's", "\\'; SELECT 1; --", "100%s %d %(a)s", '"$1"', "\\\\x00", "é🎉\r\n\t", "E'\\n'"]

HANG_UP = {
    "postgresql": "SELECT pg_terminate_backend(pg_backend_pid())",
    "mysql": "KILL CONNECTION_ID()",
}


@pytest.mark.parametrize("text", TEXTS)
def test_text_stays_text(text, drain):
    for _ in range(3):  # The later ones are prepared.
        run = chain([echo(text)], name=text).dispatch()
        drain()
        assert run.refresh().result == text
    assert db.transact(lambda session: session.query("SELECT %s", [text]))[0][0] == text


@pytest.mark.skipif(connection.vendor != "postgresql", reason="needs PostgreSQL")
def test_text_is_not_cut_short_at_a_nul():
    with pytest.raises(Exception, match="NUL"):
        db.transact(lambda session: session.query("SELECT %s", ["a\0b"]))


def test_a_dispatch_that_opens_a_transaction_is_rolled_back_with_it():
    noop().dispatch().cancel().forget()
    with transaction.atomic():
        noop().dispatch()
        transaction.set_rollback(True)
    assert not Node.objects.exists()


def test_query_counts_and_wrappers_see_a_dispatch():
    seen = []

    def note(execute, sql, *rest):
        seen.append(sql)
        return execute(sql, *rest)

    with CaptureQueriesContext(connection) as captured:
        noop().dispatch()
    with connection.execute_wrapper(note):
        noop().dispatch()
    assert seen
    assert captured.captured_queries


def test_a_dispatch_runs_the_health_check_of_a_kept_connection():
    if connection.vendor == "sqlite":
        pytest.skip("SQLite has no connection to lose")
    noop().dispatch()
    with pytest.raises(OperationalError), connection.cursor() as cursor:
        cursor.execute(HANG_UP[connection.vendor])
    connection.health_check_enabled, connection.health_check_done = True, False
    assert noop().dispatch().refresh().status == "waiting"


@pytest.mark.parametrize("texts", [["None", "\\N", "a\\b"], ["None", "\\N", "a\tb\r\n"], ["None"]])
def test_a_bulk_insert_tells_null_from_text(texts):
    values = [*texts, None] * 20
    ids = [db.new_key() for _ in values]
    columns = Columns(len(ids), {"created_at": 1}, {"id": ids, "spec": values})
    db.transact(lambda session: session.insert(NODE, columns))
    assert list(Node.objects.order_by("id").values_list("spec", flat=True)) == values
