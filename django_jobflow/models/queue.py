"""Live work: what waits, what is claimed, and by whom. These tables hold no history."""

from django.db import models

from django_jobflow.models.fields import KeyField, MomentField


class Ticket(models.Model):
    """A released job's place in a lane; see `rules.lanes`."""

    node_id = models.UUIDField(primary_key=True)
    lane = KeyField(max_length=110)
    queue = KeyField(max_length=100)
    rank = models.IntegerField()
    due_at = MomentField()

    class Meta:
        default_permissions = ()
        indexes = [models.Index(fields=["lane", "rank", "due_at"], name="jobflow_ticket_order")]

    def __str__(self) -> str:
        return f"{self.node_id} in {self.lane}"


class Claim(models.Model):
    """A group of jobs in a worker's hands. A write about a job counts only while it is listed."""

    id = models.UUIDField(primary_key=True)
    worker_id = models.UUIDField()
    jobs = models.TextField()  # ids, separated by commas

    class Meta:
        default_permissions = ()

    def __str__(self) -> str:
        return str(self.id)

    @property
    def job_ids(self) -> list[str]:
        return self.jobs.split(",")


class Worker(models.Model):
    """A process that may hold claims for as long as its heart beats."""

    id = models.UUIDField(primary_key=True)
    host = models.CharField(max_length=255)
    pid = models.IntegerField()
    queues = models.TextField(default="")  # separated by commas; empty for all
    processes = models.IntegerField(default=1)
    threads = models.IntegerField(default=1)
    serves_queues = models.BooleanField(default=True)  # False for work run in a caller's process
    run_id = models.UUIDField(null=True)  # the watch or dispatch_sync() that it exists for
    lease = models.FloatField()  # seconds
    started_at = MomentField()
    beat_at = MomentField()

    class Meta:
        default_permissions = ("view",)

    def __str__(self) -> str:
        return f"{self.host}:{self.pid}"

    def serves(self, queue: str) -> bool:
        return self.serves_queues and (not self.queues or queue in self.queues.split(","))


class PausedQueue(models.Model):
    name = KeyField(max_length=100, primary_key=True)
    paused_at = MomentField()

    class Meta:
        default_permissions = ()
        permissions = [("pause_queue", "Can pause and resume queues")]

    def __str__(self) -> str:
        return self.name
