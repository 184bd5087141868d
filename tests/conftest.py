import pytest

from django_jobflow.running.inline import inline
from tests.processes import Processes


@pytest.fixture
def processes(transactional_db, tmp_path):
    """Starts processes, and kills them after the test. Workers see the jobs in `tests.app.jobs`,
    and in the modules that their JOB_MODULES setting lists."""
    processes = Processes(tmp_path)
    yield processes
    for process in processes.started:
        process.kill()
        print(f"--- {process.popen.args}\n{process.output()[-5000:]}")


@pytest.fixture
def drain(db):
    """Runs every queued job here, with no wait for delays."""

    def run_all(through_delays=True):
        with inline() as here:
            return list(here.drain(through_delays=through_delays))

    return run_all


def pytest_collection_modifyitems(items):
    """Mark every test that uses Chromium for `-m 'not browser'`."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
