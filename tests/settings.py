"""Settings for the test suite and for the worker processes that it starts."""

import json
import os
import tempfile

import dj_database_url

SECRET_KEY = "tests"
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "testserver"]
USE_TZ = True
TIME_ZONE = "Europe/Berlin"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
ROOT_URLCONF = "tests.urls"
STATIC_URL = "/static/"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]

INSTALLED_APPS = [
    "django_jobflow",
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "tests.app",
]
MIDDLEWARE = [
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

# Each run has a database of its own, and SQLite's is a file, which worker processes can share.
_database = dj_database_url.parse(os.environ.get("DATABASE_URL") or "sqlite://:memory:")
_name = f"test_jobflow_{os.getpid()}"
if "sqlite" in _database["ENGINE"]:
    _name = os.path.join(tempfile.gettempdir(), f"{_name}.sqlite3")
_database["TEST"] = {"NAME": _name}
DATABASES = {"default": _database}

# How a test hands its database, and any other settings, to a process that it starts.
globals().update(json.loads(os.environ.get("TEST_SETTINGS", "{}")))
