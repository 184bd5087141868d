"""A job that only the workers which are told to import this module know."""

from django_jobflow import job


@job
def novelty() -> str:
    return "new"
