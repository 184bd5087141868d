import pytest

import django_jobflow.db
from django_jobflow.rules.record import SECOND
from tests.recount import check_counters


@pytest.fixture(autouse=True)
def _books_add_up_afterwards(db):
    yield
    check_counters()


@pytest.fixture
def travel(monkeypatch):
    """Moves the engine's clock forward by some seconds."""

    def forward(seconds):
        now = django_jobflow.db.now
        monkeypatch.setattr(django_jobflow.db, "now", lambda: now() + round(seconds * SECOND))

    return forward


@pytest.fixture
def run_due(drain):
    """Runs what is due now, and returns the number of tries."""
    return lambda: len(drain(through_delays=False))
