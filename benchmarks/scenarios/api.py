"""The REST API, through Django's whole request cycle but no server."""

import statistics
from functools import partial

from django.conf import settings
from django.contrib.auth import get_user_model
from django.db import connection
from django.test import Client, override_settings
from django.test.utils import CaptureQueriesContext

from benchmarks import project
from benchmarks.app.jobs import noop
from benchmarks.scenarios import Figure, Figures, Size, analyze, expect, timed
from django_jobflow import batch, dispatch_many

REPEATS = 50


def _signed_in() -> Client:
    override_settings(
        INSTALLED_APPS=[*settings.INSTALLED_APPS, "django.contrib.sessions"],
        MIDDLEWARE=[
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
        ],
        ALLOWED_HOSTS=["testserver"],
        ROOT_URLCONF="django_jobflow.urls",
    ).enable()
    project.migrate()
    client = Client()
    client.force_login(get_user_model().objects.create_superuser("owner"))
    return client


def rest_api(size: Size) -> Figures:
    client, owner = _signed_in(), get_user_model().objects.get()
    dispatch_many(noop() for _ in range(size(100_000)))
    dispatch_many((noop() for _ in range(size(100_000))), owner=owner)
    broad = batch(noop() for _ in range(size(100_000))).dispatch(owner=owner)
    jobs = dispatch_many((noop() for _ in range(REPEATS + 1)), owner=owner)
    analyze()
    requests = {
        "a job": [("get", f"/runs/{jobs[0]}/")],
        "a wide batch": [("get", f"/runs/{broad.id}/")],
        "50 of its members": [("get", f"/runs/{broad.id}/children/")],
        "its members, a status that none has": [
            ("get", f"/runs/{broad.id}/children/?status=failed")
        ],
        "50 of the user's runs": [("get", "/runs/")],
        "200 of the user's runs": [("get", "/runs/?page_size=200")],
        "the user's runs, a type that none has": [("get", "/runs/?type=nothing")],
        "cancel a job": [("post", f"/runs/{job}/cancel/") for job in jobs],
        "retry a job": [("post", f"/runs/{job}/retry/") for job in jobs],
    }

    def send(method: str, address: str) -> None:
        expect(address, getattr(client, method)(address).status_code // 100, 2)

    for label, calls in requests.items():
        first, *rest = (calls * (REPEATS + 1))[: REPEATS + 1]
        with CaptureQueriesContext(connection) as queries:
            send(*first)
        label = f"{label}, {len(queries)} queries"
        yield Figure(label, 1000 * statistics.median(timed(partial(send, *c)) for c in rest), "ms")


SCENARIOS = [rest_api]
