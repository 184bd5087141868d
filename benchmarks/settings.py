"""A project as `startproject` leaves it, with no JOBFLOW setting, on the trial's database."""

import os

import dj_database_url

SECRET_KEY = "benchmarks"
USE_TZ = True
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
INSTALLED_APPS = [
    "django_jobflow",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "benchmarks.app",
]
DATABASES = {"default": dj_database_url.parse(os.environ.get("BENCH_URL", "sqlite://:memory:"))}
TASKS = {"default": {"BACKEND": "django_jobflow.backend.JobflowBackend"}}
