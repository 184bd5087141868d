"""Command-line values that more than one benchmark takes."""

import argparse
import math
from collections.abc import Collection
from pathlib import Path


def chosen(parser: argparse.ArgumentParser, given: list[str], known: Collection[str]) -> list[str]:
    """Names apart by spaces or commas; none means all."""
    names = " ".join(given).replace(",", " ").lower().split()
    for name in names:
        if name not in known:
            parser.error(f"unknown name {name!r}; choose from {', '.join(known)}")
    return [name for name in known if name in names or not names]


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be above zero")
    return float(text)


def output_file(text: str) -> Path:
    path = Path(text)
    if path.is_dir() or not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"{text} must be a file in a directory that exists")
    return path
