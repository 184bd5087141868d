import pytest

from django_jobflow.definition import registry


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    """Jobs that a test declares are forgotten after it."""
    monkeypatch.setattr(registry, "_types", dict(registry._types))
