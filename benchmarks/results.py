"""Medians, ratios and verdicts, as a table and as JSON."""

import os
import platform
import statistics
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from typing import Any

import psutil
from rich import box
from rich.table import Table

from benchmarks.rows import ROWS, Row, Target
from benchmarks.systems import OURS, SYSTEMS

PACKAGES = "django django-jobflow celery huey dramatiq pgqueuer procrastinate django-tasks-db"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.2f}"


@dataclass
class Result:
    """One system on one row. A failure in any round leaves it without a median."""

    size: int
    values: list[float] = field(default_factory=list)
    failure: str | None = None

    @property
    def median(self) -> float | None:
        return None if self.failure else statistics.median(self.values)

    def __str__(self) -> str:
        return self.failure or number(statistics.median(self.values))


Results = dict[str, dict[str, Result]]


@dataclass
class Verdict:
    target: Target
    outcome: str
    against: str | None = None
    ratio: float | None = None


def judge(row: Row, target: Target, results: dict[str, Result]) -> Verdict:
    """A target is met only if every peer that it names was measured."""
    medians = {name: result.median for name, result in results.items() if not result.failure}
    power = -1 if row.lower_is_better else 1
    ratios = {
        peer: (medians[OURS] / medians[peer]) ** power
        for peer in target.peers
        if OURS in medians and peer in medians
    }
    if not ratios:
        return Verdict(target, "undecided")
    fastest = min(ratios, key=ratios.__getitem__)
    if ratios[fastest] < target.ratio:
        outcome = "missed"
    else:
        outcome = "met" if len(ratios) == len(target.peers) else "undecided"
    return Verdict(target, outcome, fastest, ratios[fastest])


def medians_table(results: Results) -> Table:
    table = Table("Work", "System", "Median", "Unit", "Range", "Size", box=box.SIMPLE_HEAD)
    for column in table.columns[2], table.columns[4], table.columns[5]:
        column.justify = "right"
    for name, systems in results.items():
        for index, (system, result) in enumerate(systems.items()):
            ends = [] if result.failure else [min(result.values), max(result.values)]
            table.add_row(
                "" if index else name,
                SYSTEMS[system].label,
                str(result),
                "" if result.failure else ROWS[name].unit,
                " to ".join(map(number, ends)),
                f"{result.size:,}",
            )
        table.add_section()
    return table


def verdicts_table(results: Results) -> Table:
    table = Table("Work", "Against", "Our ratio", "Required", "Verdict", box=box.SIMPLE_HEAD)
    for name, systems in results.items():
        for target in ROWS[name].targets:
            verdict = judge(ROWS[name], target, systems)
            against = verdict.against or (target.peers[0] if len(target.peers) == 1 else None)
            table.add_row(
                name,
                SYSTEMS[against].label if against else "the fastest peer",
                "" if verdict.ratio is None else f"{verdict.ratio:.2f}x",
                f"{target.ratio:g}x" + ("" if target.required else " (aim)"),
                verdict.outcome,
            )
    return table


def as_json(results: Results) -> dict[str, Any]:
    return {
        "machine": {
            "platform": platform.platform(),
            "cores": os.cpu_count(),
            "memory_gb": round(psutil.virtual_memory().total / 2**30),
            "python": platform.python_version(),
        },
        "versions": {package: version(package) for package in PACKAGES.split()},
        "rows": {
            name: {
                "title": ROWS[name].title,
                "unit": ROWS[name].unit,
                "systems": {key: asdict(r) | {"median": r.median} for key, r in systems.items()},
                "verdicts": [asdict(judge(ROWS[name], t, systems)) for t in ROWS[name].targets],
            }
            for name, systems in results.items()
        },
    }
