from datetime import datetime
from importlib import import_module

import pytest

from django_jobflow import db as database
from django_jobflow.models.fields import to_micros
from django_jobflow.rules.record import SECOND


@pytest.fixture
def no_schedules(monkeypatch):
    """Keeps the schedules that a test declares to that test."""
    module = import_module("django_jobflow.definition.schedule")
    monkeypatch.setattr(module, "_declared", {})
    monkeypatch.setattr(module, "_mistakes", [])


class Clock:
    """Stands in for the database's clock."""

    def __init__(self):
        self.now = database.now()

    def set(self, text):
        self.now = to_micros(datetime.fromisoformat(text))

    def advance(self, seconds):
        self.now += round(seconds * SECOND)


@pytest.fixture
def clock(db, monkeypatch):
    clock = Clock()
    monkeypatch.setattr(database, "now", lambda: clock.now)
    return clock


@pytest.fixture
def task_settings(settings):
    backend = {"BACKEND": "django_jobflow.backend.JobflowBackend"}
    settings.TASKS = {"default": {**backend, "QUEUES": ["default", "mail"]}, "other": backend}
    return {"TASKS": settings.TASKS}


@pytest.fixture
def listen():
    """Connects a receiver for the length of the test."""
    connected = []

    def connect(signal, receiver):
        signal.connect(receiver)
        connected.append((signal, receiver))

    yield connect
    for signal, receiver in connected:
        signal.disconnect(receiver)
