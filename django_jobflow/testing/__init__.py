"""Helpers for a project's own tests, under unittest or pytest."""

from django_jobflow.testing.assertions import assert_dispatched, assert_not_dispatched
from django_jobflow.testing.draining import run_jobs
from django_jobflow.testing.recording import RecordingWatcher, run_job

__all__ = [
    "RecordingWatcher",
    "assert_dispatched",
    "assert_not_dispatched",
    "run_job",
    "run_jobs",
]
