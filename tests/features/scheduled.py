"""Only the processes that a test starts import this."""

from django.conf import settings

from django_jobflow import schedule
from tests.features.jobs import stamp

schedule("stamp", stamp(), overlap=True, **settings.TIMING)
