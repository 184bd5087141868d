from tests.browser import browser, page  # noqa: F401

collect_ignore = ["project"]  # These need the example's settings: test_project.py runs them.


def pytest_collection_modifyitems(items):
    """Mark every test that uses Chromium, here or elsewhere, for `-m 'not browser'`."""
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
