from django.apps import AppConfig
from django.conf import settings


class ChaosConfig(AppConfig):
    name = "tests.chaos"

    def ready(self):
        if settings.CHAOS_BREAKS_FENCING:
            break_fencing()


def break_fencing():
    """Let a worker record jobs that have been taken from it, so that the checker has a catch."""
    from django_jobflow.engine import finish

    fence = finish._fence

    def let_all_through(session, outcomes, claims):
        fence(session, outcomes, claims)
        return list(outcomes)

    finish._fence = let_all_through
