"""Real Chromium for tests. In a conftest: `from tests.browser import browser, page`."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright


def require(found, reason):
    """Skip a test whose service is missing, or fail it where every service should be there."""
    if not found:
        (pytest.fail if os.environ.get("JOBFLOW_REQUIRE_SERVICES") else pytest.skip)(reason)
    return found


@pytest.fixture(scope="module")
def browser(django_db_setup):
    """Lasts one module, because no async test can run while Playwright's loop is in this thread."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    require(path, "There is no chromium on PATH.")
    expect.set_options(timeout=30_000)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Django takes that loop for async code.
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """A page with no cookies. An uncaught error in a script fails the test."""
    with browser.new_context() as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors
