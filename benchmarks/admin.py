"""Measure the admin's pages over a million finished jobs and a batch of 50,000.

Exits with 1 if a page failed. A missed limit is a result, not an error.
"""

# ruff: noqa: E402

import os
import statistics
import sys
import time
from datetime import timedelta
from functools import partial

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "benchmarks.settings"
django.setup()

from django.conf import settings
from django.contrib import admin
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client, override_settings
from django.test.utils import CaptureQueriesContext
from django.urls import path

from benchmarks import project, wide
from benchmarks.app.jobs import fail, noop, take_text
from benchmarks.scenarios import Figure, Figures, Size, analyze, expect, timed
from django_jobflow import batch, chain, dispatch_many
from django_jobflow.models import Node, Watch
from django_jobflow.models.fields import to_micros
from tests import settings as with_admin

LIMIT = 300  # milliseconds
REPEATS = 5


def pages(size: Size) -> Figures:
    client, addresses = _signed_in(), _fill(size)

    def get(address: str) -> None:
        expect(address, client.get(f"/admin/django_jobflow/{address}").status_code, 200)

    for label, address in addresses.items():
        with CaptureQueriesContext(connection) as queries:
            get(address)
        label = f"{label}, {len(queries)} queries"
        seconds = statistics.median(timed(partial(get, address)) for _ in range(REPEATS))
        yield Figure(label, seconds * 1000, "ms", at_most=LIMIT)


def _signed_in() -> Client:
    """Add the admin to this process's project."""
    apps = [f"django.contrib.{name}" for name in ("admin", "messages", "sessions")]
    override_settings(
        INSTALLED_APPS=[*settings.INSTALLED_APPS, *apps],
        MIDDLEWARE=with_admin.MIDDLEWARE,
        TEMPLATES=with_admin.TEMPLATES,
        ALLOWED_HOSTS=["testserver"],
        STATIC_URL="/static/",
    ).enable()
    override_settings(ROOT_URLCONF=(path("admin/", admin.site.urls),)).enable()
    project.migrate()
    client = Client()
    client.force_login(User.objects.create_superuser("operator"))
    return client


def _fill(size: Size) -> dict[str, str]:
    """Have a worker run the history. Return the pages to measure."""

    def noops(count: int):
        return (noop() for _ in range(count))

    owner, later = User.objects.get(), timedelta(days=1)
    with project.worker() as workers:
        oldest = chain([noop(), fail()], name="Oldest").dispatch(owner=owner)
        for _ in range(size(100)):
            Watch.objects.start("Import")
        dispatch_many(chain(noops(2), name="Small") for _ in range(size(10_000)))
        dispatch_many(noops(size(1_000_000)))
        dispatch_many(fail() for _ in range(size(2_000)))
        large = take_text("x" * 8_000_000).dispatch()
        long = chain([*noops(size(500)), fail(), *noops(size(4_500))]).dispatch()
        members = [*noops(size(50_000)), fail(), fail()]
        broad = batch(members).allow_failures().then(noop()).dispatch(owner=owner)
        nested = batch(chain([noop(), fail() if n == 2 else noop()]) for n in range(size(5_000)))
        nested = nested.allow_failures().dispatch()
        while not all(run.refresh().is_finished for run in (oldest, long, broad, nested)):
            workers.check()
            time.sleep(0.2)
    dispatch_many(noop().delay_for(later) for _ in range(size(50_000)))
    waiting = batch(noops(size(50_000))).dispatch()
    analyze()
    in_history = Node.objects.filter(parent_id=None, kind="job").order_by("created_at")[0]
    moment = to_micros(in_history.created_at)
    return {
        "overview": "overview/",
        "pipelines": "pipeline/",
        "pipelines, failed": "pipeline/?status=failed",
        "pipelines, search": "pipeline/?q=oldest",
        "jobs": "job/",
        "jobs, among the million": f"job/?after={moment + 1}",
        "jobs, failed": "job/?status=failed",
        "jobs, ready": "job/?status=ready",
        "jobs, scheduled": "job/?status=scheduled",
        "jobs, running": "job/?status=running",
        "jobs, a status that none has": "job/?status=cancelled",
        "jobs, search with no match": "job/?q=nothing",
        "jobs, no match among the million": f"job/?q=nothing&after={moment + 1}",
        "jobs, search by owner": "job/?q=operator",
        "wide batch": f"pipeline/{broad.id}/change/",
        "wide batch, opened": f"pipeline/{broad.id}/change/?open={broad.id}",
        "wide batch, as a list": f"job/?parent={broad.id}&after={size(40_000)}",
        "wide batch, failed members": f"job/?parent={broad.id}&status=failed",
        "wide batch, confirm retry": f"pipeline/{broad.id}/retry/",
        "wide batch, waiting": f"pipeline/{waiting.id}/change/",
        "batch of chains": f"pipeline/{nested.id}/change/",
        "batch of chains, confirm retry": f"pipeline/{nested.id}/retry/",
        "long chain": f"pipeline/{long.id}/change/",
        "job with 8 MB of arguments": f"job/{large.id}/change/",
        "watches": "watch/",
        "workers": "worker/",
        "schedules": "schedule/",
    }


SCENARIOS = [pages]

if __name__ == "__main__":
    sys.exit(wide.main(["benchmarks.admin"], __doc__))
