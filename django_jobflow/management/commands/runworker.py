from typing import Any

from django.core.management.base import CommandParser

from django_jobflow.management import working
from django_jobflow.management.namesake import SharesItsName


class Command(SharesItsName):
    help = "Run jobs until stopped."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        working.add_arguments(parser, forever=True)

    def work(self, options: dict[str, Any]) -> None:
        working.run_forever(options, self.stdout)
