"""The REST API. Only `django_jobflow.urls` imports the parts that need Django REST framework."""

from django_jobflow.api.replies import accepted
from django_jobflow.watching.access import make_token

__all__ = ["accepted", "make_token"]
