"""Points a test, and the processes that it starts, at a database that it may harm."""

import contextlib

import dj_database_url
from django.core.management import call_command
from django.db import connection, connections

from tests.servers import MariaDB, PostgreSQL


def own_server(folder, address=None):
    """A server of the kind that the suite is running on."""
    return {"postgresql": PostgreSQL, "mysql": MariaDB}[connection.vendor](folder, address)


def database_at(url):
    keys = ("ENGINE", "NAME", "USER", "PASSWORD", "HOST", "PORT")
    return {key: value for key, value in dj_database_url.parse(url).items() if key in keys}


@contextlib.contextmanager
def connected_to(database):
    usual = connections["default"]
    connections["default"] = type(usual)(usual.settings_dict | database, "default")
    try:
        call_command("migrate", "django_jobflow", verbosity=0)
        call_command("migrate", "app", run_syncdb=True, verbosity=0)
        call_command("flush", interactive=False, inhibit_post_migrate=True, verbosity=0)
        yield
    finally:
        connection.close()
        connections["default"] = usual
