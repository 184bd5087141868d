"""Tasks that no worker imports at its start."""

import os

from django.tasks import task

from django_jobflow import Snooze, current
from tests.app.jobs import write, written


class Declined(Exception):
    pass


@task
def echo(*args, **kwargs):
    return args, kwargs


@task
def note(text):
    write(text)
    return text


@task
async def add(a, b):
    return a + b


@task
def decline():
    raise Declined("no credit")


@task
def unstorable(kind):
    return {"object": object(), "nan": float("nan")}[kind]


@task(takes_context=True)
def describe(context, failures=0):
    result = context.task_result
    if context.attempt <= failures:
        raise Declined(f"try {context.attempt}")
    return {
        "id": result.id,
        "status": result.status,
        "attempt": context.attempt,
        "errors": len(result.errors),
        "enqueued_at": result.enqueued_at.isoformat(),
        "priority": result.task.priority,
    }


@task
def report():
    current().watcher.progress(1, 4, "counting")


@task
def snooze_once():
    if current().record.tries == 0:
        raise Snooze(5)


@task
def die_once():
    write("started")
    if len(written()) == 1:
        os._exit(1)
    return "survived"


def plain():
    write("called")


renamed = task(plain)
