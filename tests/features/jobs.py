"""Jobs for the tests that start workers. Pass `SETTINGS` to those."""

import logging
import os
import time
from contextlib import contextmanager
from contextvars import ContextVar

from django_jobflow import Job, Middleware, current, job
from tests.app.jobs import write, written
from tests.app.models import Entry

SETTINGS = {"JOB_MODULES": [__name__]}
tenant = ContextVar("tenant", default=None)


def hold_until(text):
    while not Entry.objects.filter(text=text).exists():
        time.sleep(0.02)


class Export(Job, concurrency=2):
    customer: str

    def concurrency_key(self):
        return self.customer

    def handle(self):
        write(self.customer, +1)
        hold_until("go")
        write(self.customer, -1)


@job(rate_limit="3/h")
def call_api() -> None:
    write("called")


@job(concurrency=1, rerun_if_lost=False)
def alone(crash: bool = False) -> None:
    if crash:
        os._exit(1)


@job(unique=True)
def rebuild(crash_once: bool = False) -> None:
    write("rebuild")
    if crash_once and written().count("rebuild") == 1:
        os._exit(1)
    hold_until("go")


@job
def ask_for_rebuilds(times: int) -> list[str]:
    return [str(rebuild().dispatch().id) for _ in range(times)]


@job
def stamp() -> None:
    write("stamp", int(current().scheduled_for.timestamp()) % 10**9)


class Charge(Job):
    ending: str

    def handle(self):
        if self.ending == "crash":
            os._exit(1)
        time.sleep(600)

    def compensate(self, result):
        write(f"refund {self.ending} {result}")


class Tenancy(Middleware):
    def capture(self):
        return tenant.get()

    @contextmanager
    def wrap(self, captured):
        token = tenant.set(captured)
        try:
            yield
        finally:
            tenant.reset(token)


@job
def whose() -> str | None:
    logging.getLogger("shop").warning("Looking up the tenant")
    return tenant.get()
