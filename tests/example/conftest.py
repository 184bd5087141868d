from tests.browser import browser, page  # noqa: F401

collect_ignore = ["project"]  # These need the example's settings: test_project.py runs them.
