import subprocess
import sys

import pytest

from tests.browser import browser, page  # noqa: F401
from tests.install.newcomer import Newcomer
from tests.processes import ROOT


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """Built from the sdist, so it shows that both are complete."""
    folder = tmp_path_factory.mktemp("dist")
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, ROOT], check=True)
    [wheel] = folder.glob("*.whl")
    return wheel


@pytest.fixture
def newcomer(tmp_path):
    newcomer = Newcomer(tmp_path)
    yield newcomer
    for process in newcomer.started:
        process.kill()
        print(f"--- {process.popen.args[2]}\n{process.output()[-3000:]}")


@pytest.fixture(autouse=True)
def every_file_loads(request):
    """A page fails its test if a script, style sheet or image of it is missing."""
    missing = []

    def note(response):
        if response.status >= 400 and "/static/" in response.url:
            missing.append(response.url)

    if "page" in request.fixturenames:
        request.getfixturevalue("page").on("response", note)
    yield
    assert not missing
