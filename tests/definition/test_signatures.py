"""A public signature can be read, though it names a type that only type checkers import."""

import inspect

import pytest

from django_jobflow import Batch, Job, batch, chain
from django_jobflow.admin.batches import batch_action
from django_jobflow.models import Watch


@pytest.mark.parametrize(
    ("function", "parameter"),
    [
        (chain, "name"),
        (batch, "name"),
        (Batch, "name"),
        (Job.dispatch, "owner"),
        (Job.adispatch, "owner"),
        (Job.dispatch_sync, "owner"),
        (Watch.objects.start, "owner"),
        (batch_action, "description"),
    ],
)
def test_a_public_signature_can_be_inspected(function, parameter):
    assert parameter in inspect.signature(function).parameters
