"""What is kept beside a job's row."""

from django.db import models

from django_jobflow.models.fields import KeyField, MomentField


class Attempt(models.Model):
    """A try that raised, timed out or was lost."""

    node_id = models.UUIDField(db_index=True)
    number = models.IntegerField()
    error = models.TextField()  # see rules.record.Error
    worker = models.CharField(max_length=100, null=True)
    started_at = MomentField(null=True)
    finished_at = MomentField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"Try {self.number} of {self.node_id}"


class Checkpoint(models.Model):
    """The arguments for later tries. A job's open transaction locks this row, not the job's."""

    node_id = models.UUIDField(primary_key=True)
    args = models.TextField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.node_id)


class Tally(models.Model):
    """How many jobs of a queue one worker finished in the few seconds before `at`."""

    at = MomentField(db_index=True)
    queue = KeyField(max_length=100)
    succeeded = models.IntegerField()

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return f"{self.succeeded} on {self.queue}"
