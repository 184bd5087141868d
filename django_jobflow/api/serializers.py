"""Describes the snapshot to schema generators. The views send `snapshots()` as they are."""

from rest_framework import serializers

from django_jobflow.rules.names import STATUSES
from django_jobflow.watching.snapshot import Snapshot


class JobflowRunSerializer(serializers.Serializer[Snapshot]):
    """The state of a job, pipeline or watch."""

    id = serializers.UUIDField()
    type = serializers.CharField()
    # As a choice, it would collide with the project's own StatusEnum in a generated schema.
    status = serializers.CharField(help_text=f"One of {', '.join(STATUSES)}.")
    progress = serializers.FloatField(allow_null=True, help_text="From 0 to 100.")
    done = serializers.FloatField(allow_null=True)
    total = serializers.FloatField(allow_null=True)
    tries = serializers.IntegerField()
    last_message = serializers.CharField(allow_null=True)
    meta = serializers.DictField()
    eta = serializers.FloatField(allow_null=True, help_text="Seconds left.")
    result = serializers.JSONField(allow_null=True)
    error = serializers.CharField(allow_null=True)
    last_ping_at = serializers.DateTimeField(allow_null=True)
    created_at = serializers.DateTimeField()
    updated_at = serializers.DateTimeField()
    started_at = serializers.DateTimeField(allow_null=True)
    completed_at = serializers.DateTimeField(allow_null=True)
    version = serializers.IntegerField(help_text="Grows with every change.")


class JobflowRefusalSerializer(serializers.Serializer[dict[str, str]]):
    error = serializers.CharField(help_text="A code for programs.")
    detail = serializers.CharField(help_text="A sentence for people.")
