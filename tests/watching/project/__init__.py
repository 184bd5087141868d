"""A project for real servers and workers: the minimal set-up, a page, and work to watch."""

from django.conf import settings


def overrides(**more):
    return {
        "INSTALLED_APPS": [*settings.INSTALLED_APPS, __name__],
        "ROOT_URLCONF": f"{__name__}.urls",
        **more,
    }
