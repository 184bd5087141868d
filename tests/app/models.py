from django.db import models


class Entry(models.Model):
    """A row that test jobs take as an argument or write as their effect."""

    text = models.TextField()
    number = models.IntegerField(default=0)

    def __str__(self) -> str:
        return self.text
