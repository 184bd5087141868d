"""django-tasks-db on PostgreSQL.

Settings: two workers with persistent connections (by default they reconnect for each job), no
start-up delay or logging, polling every 10 ms where the default is a second.

It keeps every job's row and result. Jobs of a crashed worker stay "running" and never run again.
It has no bulk dispatch, chains or batches.
"""

import os
import sys

import dj_database_url
import django
from django.conf import settings
from django.core.management import call_command
from django.db import transaction
from django.tasks import task

from benchmarks.clock import tick

settings.configure(
    INSTALLED_APPS=["django_tasks_db"],
    DATABASES={"default": dj_database_url.parse(os.environ["BENCH_URL"], conn_max_age=None)},
    TASKS={"default": {"BACKEND": "django_tasks_db.DatabaseBackend"}},
)
django.setup()

WORKERS = [[sys.executable, "-c", f"from {__name__} import work; work()"]] * 2


@task
def noop() -> None:
    tick()


def work() -> None:
    call_command("db_worker", "--interval=0.01", "--no-startup-delay", verbosity=0)


def install() -> None:
    call_command("migrate", verbosity=0)


def dispatch(count: int) -> None:
    for _ in range(count):
        noop.enqueue()


dispatch_bulk = transaction.atomic(dispatch)
