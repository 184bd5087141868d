"""The whole run, on servers of its own, passes with fencing and fails without it."""

import subprocess
import sys

import pytest
from django.db import connection

from tests.processes import ROOT

pytestmark = pytest.mark.skipif(connection.vendor != "postgresql", reason="starts a PostgreSQL")


def chaos(folder, *options):
    command = [sys.executable, "-m", "tests.chaos", "--database=postgresql", "--seed=1"]
    command += ["--jobs=20", "--faults=1", "--only=stale-commit", f"--logs={folder}", *options]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_a_stale_commit_is_refused(tmp_path):
    done = chaos(tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert not list(tmp_path.iterdir())


def test_without_fencing_the_second_write_is_caught_and_the_logs_are_kept(tmp_path):
    done = chaos(tmp_path, "--break-fencing")
    assert "atomic: held0 has 2 writes for 1 successes" in done.stdout, done.stdout + done.stderr
    assert done.returncode == 1
    assert list(tmp_path.glob("*/worker-000.log"))
