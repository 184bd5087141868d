from typing import Any

from django.core.management.base import CommandParser

from django_jobflow.management import working
from django_jobflow.management.namesake import SharesItsName
from django_jobflow.management.summary import run_due_jobs


class Command(SharesItsName):
    help = "Run everything that is due, and what that releases. Exit with 1 if a job failed."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        working.add_arguments(parser, forever=False)

    def work(self, options: dict[str, Any]) -> None:
        run_due_jobs(options, self.stdout)
