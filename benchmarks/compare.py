"""Run django-jobflow and its peers on the same work, and print medians and ratios.

Exits with 1 if a system failed or timed out. A missed target is a result, not an error.
"""

import argparse
import json
import sys

from rich.console import Console

from benchmarks import chart, options, storage, trial
from benchmarks.results import Result, Results, as_json, medians_table, number, verdicts_table
from benchmarks.rows import ROWS, Row
from benchmarks.systems import SYSTEMS, System

URLS = {"postgres": storage.SERVER, "sqlite": "sqlite://", "redis": "redis://"}


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    add = parser.add_argument
    add("--rows", nargs="+", default=[], metavar="ROW", help=", ".join(ROWS))
    add("--systems", nargs="+", default=[], metavar="SYSTEM", help=", ".join(SYSTEMS))
    add("--rounds", type=int, default=3, help="default: 3")
    add("--scale", type=options.positive, default=1, help="multiply the sizes, for a quick check")
    add("--timeout", type=options.positive, default=60, help="seconds a measurement (default: 60)")
    add("--json", type=options.output_file, metavar="FILE")
    add("--chart", type=options.output_file, metavar="FILE.svg")
    given = parser.parse_args()
    given.systems = options.chosen(parser, given.systems, SYSTEMS)
    rows = options.chosen(parser, given.rows, ROWS)
    given.rows = [name for name in rows if set(ROWS[name].systems) & set(given.systems)]
    if not given.rows:
        parser.error("none of those systems takes part in those rows")
    if given.rounds < 1:
        parser.error("--rounds must be at least 1")
    if given.chart and given.chart.suffix != ".svg":
        parser.error("--chart must end in .svg")
    if not storage.SERVER.startswith("postgres"):
        parser.error("DATABASE_URL must name a PostgreSQL server")
    return given


def measure(row: Row, system: System, result: Result, given: argparse.Namespace) -> None:
    """Add one round. A drain that was too short is done again, larger, and stays that size."""
    url = URLS[system.storage or row.database]
    while True:
        work = ("benchmarks.measures:measure", row.measure, system.adapter, result.size)
        value, seconds = trial.run(*work, url=url, timeout=given.timeout)
        if row.size or seconds >= given.scale:
            result.values.append(value)
            return
        result.size = round(result.size * min(10, 1.4 * given.scale / seconds))


def run(given: argparse.Namespace) -> Results:
    results = {
        name: {
            system: Result(
                max(5, round((ROWS[name].size or SYSTEMS[system].backlog) * given.scale))
            )
            for system in ROWS[name].systems
            if system in given.systems
        }
        for name in given.rows
    }
    for turn in range(given.rounds):
        for name, systems in results.items():
            order = [system for system in systems if not systems[system].failure]
            for system in reversed(order) if turn % 2 else order:
                result = systems[system]
                try:
                    measure(ROWS[name], SYSTEMS[system], result, given)
                    outcome = f"{number(result.values[-1])} {ROWS[name].unit}"
                except trial.TrialFailed as error:
                    result.failure = str(error)
                    outcome = f"{error}\n{error.output}"
                print(f"round {turn + 1}, {name}, {system}: {outcome}", file=sys.stderr)
    return results


def main() -> int:
    given = parse()
    trial.clean_up_on_signals()
    results = run(given)
    console = Console(width=110)
    console.print(medians_table(results), verdicts_table(results))
    if given.scale != 1:
        console.print(f"The sizes are scaled by {given.scale:g}: the targets are for full sizes.")
    if given.json:
        given.json.write_text(json.dumps({"scale": given.scale} | as_json(results), indent=2))
    if given.chart:
        chart.draw(results, given.chart)
    return any(result.failure for systems in results.values() for result in systems.values())


if __name__ == "__main__":
    sys.exit(main())
