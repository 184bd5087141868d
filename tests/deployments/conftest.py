import pytest
from django.contrib.auth.models import User

SETTINGS = {
    "JOB_MODULES": ["tests.worker.jobs", "tests.deployments.jobs"],
    "ROOT_URLCONF": "tests.deployments.urls",
    "SESSION_ENGINE": "django.contrib.sessions.backends.signed_cookies",
}
EMAILS = ("owner@example.com", "stranger@example.com")


@pytest.fixture
def shell(processes):
    """Runs Python code in a Django process, and returns what it printed."""

    def run(code, **options):
        process = processes.manage("shell", "--no-imports", "-c", code, **options)
        assert process.wait(150) == 0, process.output()
        return process.output()

    return run


@pytest.fixture
def tour(processes, shell):
    """Runs `tour.py` beside a worker, both with these settings. Returns what the tour printed."""
    for email in EMAILS:
        User.objects.create(username=email, email=email)

    def run(*args, env=None, **settings):
        options = {"settings": SETTINGS | settings, "env": env}
        worker = processes.worker("--processes", 2, *args, **options)
        printed = shell("from tests.deployments import tour; tour.main()", **options)
        assert worker.stop() == 0
        assert "Could not" not in worker.output()
        return printed

    return run
