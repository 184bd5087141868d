import uuid

from django.conf import settings
from django.db import models
from django.utils.functional import cached_property

from django_jobflow import Run, RunNotFound, watch


class Order(models.Model):
    """Something that a user has asked for. Its pipeline is dispatched under the same id."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
        ordering = ["-created_at"]

    @cached_property
    def run(self) -> Run | None:
        """None once the run has been pruned or deleted."""
        try:
            return watch(self.id)
        except RunNotFound:
            return None
