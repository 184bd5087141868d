from importlib import import_module

from django.apps import AppConfig
from django.conf import settings


class Config(AppConfig):
    name = "tests.app"

    def ready(self):
        for module in getattr(settings, "JOB_MODULES", ()):
            import_module(module)
