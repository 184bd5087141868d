"""What keeps PostgreSQL fast: the layout of the tables, and plans that outlive their statistics."""

import pytest
from django.db import connection

from django_jobflow import batch, chain
from django_jobflow.db.postgresql import BY_INDEX
from django_jobflow.models import Node
from tests.app.jobs import echo, noop
from tests.engine.holding import hold

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "postgresql", reason="needs PostgreSQL"),
]


def rows(sql):
    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchall() if cursor.description else None


def test_job_rows_have_room_to_be_updated_in_place():
    options = rows("SELECT reloptions FROM pg_class WHERE relname = 'django_jobflow_node'")
    assert options == [(["fillfactor=42"],)]


def test_a_dispatch_survives_the_loss_of_its_prepared_statements():
    for _ in range(5):
        noop().dispatch()
    assert rows("SELECT name FROM pg_prepared_statements")
    rows("DEALLOCATE ALL")
    assert noop().dispatch().refresh().status == "waiting"
    connection.close()


def test_plans_made_for_empty_tables_still_search_an_index(drain):
    for _ in range(4):
        done = chain([noop(), batch([echo(1), echo(2)]).then(noop())]).dispatch()
        drain()
        done.forget()
        chain([noop(), batch([noop(), noop().using(weight=2)])]).dispatch().cancel().forget()
        chain([noop(), noop(), noop()]).dispatch()
        assert hold().step_on().step_on().finish()
    Node.objects.filter(depth=0).delete()
    rows("VACUUM ANALYZE")
    prepared = rows("SELECT name, cardinality(parameter_types) FROM pg_prepared_statements")
    assert len(prepared) > 10
    for name, count in prepared:
        nulls = f"({', '.join(['NULL'] * count)})" if count else ""
        rows(f"BEGIN; {BY_INDEX}")
        plan = [line for (line,) in rows(f"EXPLAIN EXECUTE {name}{nulls}")]
        rows("ROLLBACK")
        text = "\n".join(plan)
        assert "Seq Scan" not in text
        assert text.count("Index Cond") == text.count("Index Scan") + text.count("Index Only"), text
    connection.close()
