import os
import subprocess
import sys

from tests.processes import ROOT


def test_the_example_passes_its_tests_under_its_own_settings(tmp_path):
    pytest = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider"]
    done = subprocess.run(
        [*pytest, "--ds", "tests.example.project.settings", "tests/example/project"],
        cwd=ROOT,
        env={**os.environ, "EXAMPLE_DATA_DIR": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
