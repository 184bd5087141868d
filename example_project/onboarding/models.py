from django.db import models
from django.urls import reverse

from example_project.dashboard.models import Order


class Employee(Order):
    name = models.CharField(max_length=100)
    email = models.EmailField()
    fail_once = models.BooleanField("Make the licence step fail once", default=False)

    def __str__(self):
        return f"Onboarding of {self.name}"

    def get_absolute_url(self):
        return reverse("onboarding:detail", args=[self.id])


class Account(models.Model):
    """Stands in for what an outside service would hold."""

    employee = models.ForeignKey(Employee, models.CASCADE, related_name="accounts")
    service = models.CharField(max_length=50)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["employee", "service"], name="one_account")]

    def __str__(self):
        return self.service
