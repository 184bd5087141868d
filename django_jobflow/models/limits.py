"""What holds uniqueness and limits across all workers."""

from django.db import models

from django_jobflow.models.fields import KeyField, MomentField, SparseIndex


class UniqueKey(models.Model):
    """Exists while a unique job is unfinished."""

    digest = KeyField(max_length=64, primary_key=True)
    node_id = models.UUIDField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.digest


class Slot(models.Model):
    """A job's share of a limit. Once `free_at` has passed, a worker looks at its gate again."""

    gate = KeyField(max_length=64, db_index=True)
    node_id = models.UUIDField(null=True)
    free_at = MomentField(null=True)

    class Meta:
        default_permissions = ()
        indexes = [
            SparseIndex(fields=["node_id"], name="jobflow_slot_node"),
            SparseIndex(fields=["free_at"], name="jobflow_slot_free"),
        ]

    def __str__(self) -> str:
        return self.gate


class Lock(models.Model):
    """A row to lock, where one worker at a time must decide something."""

    name = KeyField(max_length=64, primary_key=True)

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return self.name
