from django.db import models

from django_jobflow.models.fields import KeyField, MomentField


class Schedule(models.Model):
    """How far a declared schedule has got."""

    name = KeyField(max_length=200, primary_key=True)
    rule = models.CharField(max_length=300)  # the timing that `next_at` was worked out from
    confirmed_at = MomentField(default=0)  # when a process last went by that rule
    paused = models.BooleanField(default=False)
    next_at = MomentField()
    last_at = MomentField(null=True)
    last_run_id = models.UUIDField(null=True)

    class Meta:
        default_permissions = ("view",)
        permissions = [
            ("pause_schedule", "Can pause and resume schedule"),
            ("run_now_schedule", "Can run schedule now"),
        ]

    def __str__(self) -> str:
        return self.name
