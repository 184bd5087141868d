import time
from typing import ClassVar

from django.conf import settings
from django.core.mail import send_mail

from django_jobflow import Fail, Job, batch, chain, job
from example_project.onboarding.models import Employee


def onboard(employee: Employee):
    """Two independent steps beside a chain of three. A failure or cancel undoes them all."""
    identity = chain(
        [CreateDirectoryUser(employee), SyncCloud(employee), AssignLicence(employee)],
        name="Identity",
    )
    return (
        batch([AddToMail(employee), InstallProfiles(employee), identity], name="Onboarding")
        .undo_on_failure()
        .then(send_welcome(employee))
    )


class OpenAccount(Job):
    """A job can run more than once, so both methods are safe to repeat."""

    service: ClassVar[str]
    employee: Employee

    def handle(self) -> None:
        for _ in self.watcher.track(range(8), message=f"Setting up: {self.service}"):
            time.sleep(settings.STEP_PAUSE / 4)
        self.employee.accounts.get_or_create(service=self.service)
        self.watcher.notify(f"Ready: {self.service}")

    def compensate(self, result: None) -> None:
        self.watcher.notify(f"Undoing: {self.service}")
        time.sleep(settings.STEP_PAUSE)
        self.employee.accounts.filter(service=self.service).delete()


class AddToMail(OpenAccount):
    service = "Mailbox"


class InstallProfiles(OpenAccount):
    service = "Laptop profiles"


class CreateDirectoryUser(OpenAccount):
    service = "Directory user"


class SyncCloud(OpenAccount):
    service = "Cloud drive"


class AssignLicence(OpenAccount):
    service = "Office licence"

    def handle(self) -> None:
        if self.employee.fail_once:
            self.employee.fail_once = False
            self.employee.save(update_fields=["fail_once"])
            raise Fail("No office licence was free.")
        super().handle()


@job(max_retries=3, backoff=30)
def send_welcome(employee: Employee) -> None:
    send_mail("Welcome", f"Hello {employee.name}, your accounts are ready.", None, [employee.email])
