import pytest

from tests.faults.jobs import LEASE


@pytest.fixture
def worker(processes):
    """Starts a worker with a short lease. Upper-case keywords are JOBFLOW settings."""

    def start(*args, modules=(), prefix=(), settings=None, **jobflow):
        settings = {
            "JOB_MODULES": ["tests.faults.jobs", *modules],
            "JOBFLOW": {"LEASE": LEASE, **jobflow},
            **(settings or {}),
        }
        return processes.worker(*args, settings=settings, prefix=prefix)

    return start
