"""The floor for one dispatch: an INSERT with NOTIFY through Django's cursor, in one statement.

It is no queue: the row has only a primary key to index, and nothing runs it.
"""

import os

import dj_database_url
from django.conf import settings
from django.db import connection

settings.configure(DATABASES={"default": dj_database_url.parse(os.environ["BENCH_URL"])})

INSERT = """
    WITH inserted AS (INSERT INTO job (name, arguments) VALUES (%s, %s))
    SELECT pg_notify('job', '')
"""


def install() -> None:
    with connection.cursor() as cursor:
        cursor.execute("CREATE TABLE job (id bigserial PRIMARY KEY, name text, arguments text)")


def dispatch(count: int) -> None:
    for _ in range(count):
        with connection.cursor() as cursor:
            cursor.execute(INSERT, ["noop", "{}"])
