"""The code blocks of a Markdown page."""

import re

from tests.processes import ROOT

_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_HEADING = re.compile(r"\{?# (Add to )?(\S+/\S+)")


def listings(page):
    """Each block, as its language and its text."""
    return _BLOCK.findall((ROOT / page).read_text())


def commands(page):
    blocks = [text for language, text in listings(page) if language == "sh"]
    return [line for text in blocks for line in text.splitlines()]


def save(listing, folder):
    """Write a listing to the file that its first line names, or add it there if it says so."""
    heading = _HEADING.match(listing)
    assert heading, f"The first line does not name a file:\n{listing}"
    path = folder / heading[2]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a" if heading[1] else "w") as file:
        file.write(listing)
