"""Measure django-jobflow alone, on many kinds of work, each on a fresh database.

Exits with 1 if a scenario failed or timed out. A missed limit is a result, not an error.
"""

import argparse
import json
import os
import pkgutil
import sys
from collections.abc import Callable, Sequence

import django

from benchmarks import options, project, storage, trial

MODULES = ["doors", "api", "realistic", "fairness", "growth", "rest"]


def play(scenario: str, scale: float) -> list:
    django.setup()
    project.migrate()
    return list(pkgutil.resolve_name(scenario)(lambda count: max(3, round(count * scale))))


def line(name: str, label: str, value: float, unit: str, at_most: float | None) -> str:
    figure = f"{value:,.0f}" if value >= 100 or isinstance(value, int) else f"{value:.2f}"
    text = f"{name:22}{label:56}{figure:>10} {unit:9}"
    if at_most is None:
        return text.rstrip()
    return f"{text}at most {at_most:g}: {'met' if value <= at_most else 'missed'}"


def main(modules: Sequence[str], description: str | None = __doc__) -> int:
    """Run, from the command line, the `SCENARIOS` of the modules with these dotted names."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "benchmarks.settings"
    django.setup()
    scenarios: dict[str, Callable] = {
        scenario.__name__.replace("_", "-"): scenario
        for module in modules
        for scenario in pkgutil.resolve_name(f"{module}:SCENARIOS")
    }

    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("names", nargs="*", help=", ".join(scenarios))
    add("--database", default=storage.SERVER, metavar="URL", help="a server's URL, or sqlite://")
    add("--scale", type=options.positive, default=1, help="multiply the sizes, for a quick check")
    add("--timeout", type=options.positive, default=900, help="seconds a scenario (default: 900)")
    add("--json", type=options.output_file, metavar="FILE")
    given = parser.parse_args()
    names = options.chosen(parser, given.names, scenarios)
    if not given.database.startswith(("postgres://", "postgresql://", "mysql://", "sqlite://")):
        parser.error("--database must start with postgres://, mysql:// or sqlite://")

    trial.clean_up_on_signals()
    results = {}
    for name in names:
        scenario = f"{scenarios[name].__module__}:{scenarios[name].__name__}"
        work = ("benchmarks.wide:play", scenario, given.scale)
        try:
            results[name] = trial.run(*work, url=given.database, timeout=given.timeout)
        except trial.TrialFailed as error:
            results[name] = str(error)
            print(f"{name:22}{error}", flush=True)
            print(error.output, file=sys.stderr)
        else:
            for figure in results[name]:
                print(line(name, *figure), flush=True)
    if given.json:
        given.json.write_text(json.dumps({"scale": given.scale, "scenarios": results}, indent=2))
    return any(isinstance(result, str) for result in results.values())


if __name__ == "__main__":
    sys.exit(main([f"benchmarks.scenarios.{module}" for module in MODULES]))
