"""System checks for the setting and the commands."""

from typing import Any

from django.apps import apps
from django.core import checks
from django.core.management import get_commands
from django.utils.module_loading import import_string

from django_jobflow import conf

_ALWAYS_OURS = {"runworker": "jobflow worker", "runjobs": "jobflow run"}


@checks.register("jobflow")
def check_setting(**kwargs: Any) -> list[checks.CheckMessage]:
    if problems := list(conf.problems()):
        return [checks.Error(problem, id="jobflow.E001") for problem in problems]
    errors: list[checks.CheckMessage] = []
    for path in conf.conf().MIDDLEWARE:
        try:
            middleware = import_string(path)
        except ImportError as error:
            hint = f"Use the dotted path of a class. {error}"
        else:
            if hasattr(middleware, "capture") and hasattr(middleware, "wrap"):
                continue
            hint = "Make it a subclass of django_jobflow.Middleware."
        message = f"JOBFLOW['MIDDLEWARE'] lists {path!r}, which cannot be used."
        errors.append(checks.Error(message, hint=hint, id="jobflow.E002"))
    return errors


@checks.register("jobflow")
def check_commands(**kwargs: Any) -> list[checks.CheckMessage]:
    ours = apps.get_app_config("django_jobflow").name
    return [
        checks.Warning(
            f"jobflow's `{name}` command is hidden by the one in {app!r}.",
            hint=(
                f"List 'django_jobflow' before {app!r} in INSTALLED_APPS, which keeps both"
                f" commands usable, or run `manage.py {other_way}`."
            ),
            id="jobflow.W001",
        )
        for name, other_way in _ALWAYS_OURS.items()
        if (app := get_commands().get(name, ours)) != ours
    ]
