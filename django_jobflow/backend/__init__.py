"""Runs the tasks of `django.tasks` as jobs."""

from django_jobflow.backend.backend import JobflowBackend

__all__ = ["JobflowBackend"]
