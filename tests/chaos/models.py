from django.db import models


class Effect(models.Model):
    """An atomic job's write. Nothing here prevents a duplicate."""

    label = models.CharField(max_length=200)

    def __str__(self):
        return self.label
