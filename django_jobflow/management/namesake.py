"""Channels has a `runworker` too, and django-extensions a `runjobs`. Ours hand their calls on."""

import os
from typing import Any

from django.apps import apps
from django.core.management import call_command, find_commands, load_command_class
from django.core.management.base import BaseCommand, CommandError, CommandParser


class SharesItsName(BaseCommand):
    """A call with an argument that ours does not take is meant for the other app's command."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("theirs", nargs="*", help="For another app's command of this name.")

    @property
    def _name(self) -> str:
        return type(self).__module__.rpartition(".")[2]

    def _namesake(self) -> BaseCommand | None:
        for app in apps.get_app_configs():
            commands = find_commands(os.path.join(app.path, "management"))
            if app.label != "django_jobflow" and self._name in commands:
                return load_command_class(app.name, self._name)
        return None

    def run_from_argv(self, argv: list[str]) -> None:
        self._called_from_command_line = True
        options, unknown = self.create_parser(*argv[:2]).parse_known_args(argv[2:])
        if (options.theirs or unknown) and (other := self._namesake()):
            other.run_from_argv(argv)
        else:
            super().run_from_argv(argv)

    def handle(self, *args: Any, theirs: list[str], **options: Any) -> None:
        if not theirs:
            self.work(options)
        elif other := self._namesake():
            call_command(other, *theirs, stdout=self.stdout, stderr=self.stderr)
        else:
            raise CommandError(f"To name a queue, use `{self._name} --queue {theirs[0]}`.")

    def work(self, options: dict[str, Any]) -> None:
        raise NotImplementedError
