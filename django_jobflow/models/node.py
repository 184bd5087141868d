"""Jobs, chains, batches and watches share one table, so that they nest freely."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Self

from django.db import models
from django.utils.module_loading import import_string
from django.utils.translation import gettext_lazy as _

from django_jobflow.models.fields import KeyField, MomentField, NonJobIndex, SparseIndex
from django_jobflow.rules import names
from django_jobflow.rules.record import WEIGHT_UNIT

if TYPE_CHECKING:
    from django_jobflow.watching.run import Run

STATUS_LABELS = {
    names.WAITING: _("waiting"),
    names.RUNNING: _("running"),
    names.SUCCEEDED: _("succeeded"),
    names.FAILED: _("failed"),
    names.CANCELLED: _("cancelled"),
    names.EXPIRED: _("expired"),
    names.SKIPPED: _("skipped"),
}


class Node(models.Model):
    """A job's success changes no indexed column, which lets PostgreSQL update its row in place.

    So `status` has no index. Tickets say what waits, claims what runs, `failed_at` what failed.
    The ids of other nodes are plain columns: a foreign key check would cost every insert.
    """

    id = models.UUIDField(primary_key=True)
    kind = models.CharField(max_length=8, db_default=names.JOB)
    role = models.CharField(max_length=8, db_default=names.STEP)
    name = models.CharField(max_length=200, db_default="")
    root_id = models.UUIDField(null=True)  # NULL for a root
    parent_id = models.UUIDField(null=True)
    next_id = models.UUIDField(null=True)  # the step after it, in a chain
    position = models.IntegerField(db_default=0)  # from 0 for steps, below 0 for callbacks
    depth = models.IntegerField(db_default=0)
    queue = KeyField(max_length=100, db_default=names.DEFAULT_QUEUE)
    priority = models.IntegerField(db_default=0)
    weight = models.IntegerField(db_default=WEIGHT_UNIT)
    flags = models.IntegerField(db_default=0)  # see rules.flags
    spec = models.TextField(null=True)  # see rules.record.Spec
    owner_key = models.CharField(max_length=255, null=True)  # on roots; "" once the user is deleted

    status = models.CharField(max_length=10, choices=STATUS_LABELS, db_default=names.WAITING)
    tries = models.IntegerField(db_default=0)
    failed_tries = models.IntegerField(db_default=0)
    losses = models.SmallIntegerField(db_default=0)
    stop = models.SmallIntegerField(db_default=0)
    halt = models.CharField(max_length=10, null=True)  # how it ends once its steps have stopped
    pending = models.IntegerField(db_default=0)  # steps that have not ended
    counts = models.TextField(null=True)  # see rules.counts.Counts
    report = models.TextField(null=True)  # see rules.record.Report
    cause_id = models.UUIDField(null=True)  # the job whose ending halted it
    worker = models.CharField(max_length=100, null=True)
    version = models.IntegerField(db_default=1)

    args = models.TextField(null=True)
    result = models.TextField(null=True)
    error = models.TextField(null=True)  # see rules.record.Error
    error_type = models.CharField(max_length=100, null=True)

    created_at = MomentField()
    due_at = MomentField(null=True)  # NULL until it is released
    started_at = MomentField(null=True)
    finished_at = MomentField(null=True)
    failed_at = MomentField(null=True)  # on a job that itself failed or expired
    updated_at = MomentField(null=True)

    class Meta:
        verbose_name = _("run")
        default_permissions = ("view", "delete")
        permissions = [
            ("cancel_node", "Can cancel run"),
            ("force_stop_node", "Can force a run to stop"),
            ("retry_node", "Can retry run"),
            ("run_now_node", "Can start a delayed run now"),
        ]
        indexes = [
            models.Index(fields=["created_at"], name="jobflow_node_created"),
            SparseIndex(fields=["parent_id", "position"], name="jobflow_node_children"),
            SparseIndex(fields=["owner_key", "created_at", "id"], name="jobflow_node_owner"),
            SparseIndex(fields=["failed_at"], name="jobflow_node_failed"),
            NonJobIndex(fields=["created_at"], name="jobflow_node_non_jobs"),
        ]

    def __str__(self) -> str:
        return self.name or self.kind


class KindManager[N: Node](models.Manager[N]):
    def get_queryset(self) -> models.QuerySet[N]:
        return super().get_queryset().filter(kind__in=getattr(self.model, "kinds", names.KINDS))


class WatchManager(KindManager["Watch"]):
    def start(self, name: str, owner: Any = None, cancellable: bool = True) -> Run:
        """Store a waiting run, which other code then reports on through `reporting(run.id)`."""
        start_watch = import_string("django_jobflow.running.reporting.start_watch")
        run: Run = start_watch(name, owner, cancellable)
        return run


class Job(Node):
    kinds = (names.JOB,)
    objects: ClassVar[KindManager[Self]] = KindManager()

    class Meta:
        proxy = True
        default_permissions = ()


class Pipeline(Node):
    kinds = (names.CHAIN, names.BATCH)
    objects: ClassVar[KindManager[Self]] = KindManager()

    class Meta:
        proxy = True
        default_permissions = ()


class Chain(Node):
    kinds = (names.CHAIN,)
    objects: ClassVar[KindManager[Self]] = KindManager()

    class Meta:
        proxy = True
        default_permissions = ()


class Batch(Node):
    kinds = (names.BATCH,)
    objects: ClassVar[KindManager[Self]] = KindManager()

    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name_plural = _("batches")


class Watch(Node):
    kinds = (names.WATCH,)
    objects: ClassVar[WatchManager] = WatchManager()

    class Meta:
        proxy = True
        default_permissions = ()
        verbose_name_plural = _("watches")
