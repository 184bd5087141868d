"""The project that a chaos run and its workers share."""

import os
from pathlib import Path

import dj_database_url

CHAOS_FOLDER = Path(os.environ["CHAOS_FOLDER"])
CHAOS_BREAKS_FENCING = bool(os.environ["CHAOS_BREAKS_FENCING"])

SECRET_KEY = "chaos"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
INSTALLED_APPS = ["django_jobflow", "tests.chaos"]
DATABASES = {"default": dj_database_url.parse(os.environ["CHAOS_DATABASE_URL"])}
CHANNEL_LAYERS = {
    "default": {
        "BACKEND": "channels_redis.core.RedisChannelLayer",
        "CONFIG": {"hosts": [{"address": os.environ["CHAOS_REDIS_URL"], "socket_timeout": 15}]},
    }
}
JOBFLOW = {"LEASE": 2}
LOGGING = {
    "version": 1,
    "formatters": {"timed": {"format": "%(asctime)s %(process)d %(levelname)s %(message)s"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "timed"}},
    "root": {"handlers": ["stderr"], "level": "INFO"},
}
