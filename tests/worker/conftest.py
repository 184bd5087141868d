import pytest

from tests.worker.jobs import SETTINGS


@pytest.fixture
def worker(processes):
    """Starts a worker that knows this folder's jobs. Keywords are JOBFLOW settings."""
    return lambda *args, **jobflow: processes.worker(
        *args, settings={**SETTINGS, "JOBFLOW": jobflow}
    )
