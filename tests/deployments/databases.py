from django.db import connection


def database(**changes):
    """The test database's entry for DATABASES."""
    keys = ("ENGINE", "NAME", "USER", "PASSWORD", "HOST", "PORT")
    return {key: connection.settings_dict[key] for key in keys} | changes


def sqlite(name):
    return {"ENGINE": "django.db.backends.sqlite3", "NAME": str(name)}
