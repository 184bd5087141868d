"""Jobs that the tests share. They leave `Entry` rows, which any process can read."""

from typing import Any

from django_jobflow import Fail, Job, current, job
from tests.app.models import Entry


def write(text, number=0):
    Entry.objects.create(text=text, number=number)


def written():
    return list(Entry.objects.order_by("pk").values_list("text", flat=True))


@job
def noop() -> None:
    pass


@job
def note(text: str) -> str:
    write(text)
    return text


@job
def echo(value: Any) -> Any:
    return value


@job
def boom(text: str = "boom") -> None:
    write(text)
    raise ValueError(text)


@job
def refuse(text: str) -> None:
    raise Fail(text)


@job
def flaky(text: str, failures: int = 1) -> str:
    """Fails the first times that it runs, however those come about."""
    write(text, current().try_index)
    if Entry.objects.filter(text=text).count() <= failures:
        raise ValueError(f"{text} failed")
    return text


@job
def previous() -> Any:
    return current().previous


class Undoable(Job):
    text: str

    def handle(self) -> str:
        write(self.text)
        return self.text

    def compensate(self, result):
        write(f"undo {result}")
