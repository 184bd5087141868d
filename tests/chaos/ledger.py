"""What the jobs themselves say that they did. It is a file, so no fault rolls a line back."""

import os
import time
from dataclasses import dataclass

RETURNED, RAISED = "returned", "raised"
_STARTED = "started"


@dataclass
class Try:
    token: str
    supervisor: int
    started_at: float
    ended_at: float | None = None
    ending: str | None = None


class Ledger:
    def __init__(self, folder):
        self.path, self.marks = folder / "ledger", folder / "marks"
        self.tries = {}  # by label, as far as `read` has come
        self.returned = set()  # labels
        self.latest = {}  # each job process's last try, by its pid
        self._offset = 0

    def create(self):
        self.path.touch()
        self.marks.mkdir()

    def start(self, label):
        token = f"{os.getpid()}-{time.time_ns()}"
        self.write(_STARTED, label, token)
        return token

    def write(self, event, label, token):
        # One appending write is one whole line, whoever else writes or is killed.
        with self.path.open("ab", buffering=0) as file:
            file.write(f"{time.time():.6f} {event} {label} {token} {os.getppid()}\n".encode())

    def mark(self, name):
        """Return True for the first call with this name, in any process."""
        try:
            (self.marks / name).touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def has_mark(self, name):
        return (self.marks / name).exists()

    def take_mark(self, name):
        """Return True for the one call that removes the mark."""
        try:
            (self.marks / name).unlink()
        except FileNotFoundError:
            return False
        return True

    def read(self):
        with self.path.open("rb") as file:
            file.seek(self._offset)
            text = file.read().decode()
        text = text[: text.rfind("\n") + 1]
        self._offset += len(text)
        for at, event, label, token, supervisor in map(str.split, text.splitlines()):
            if event == _STARTED:
                started = Try(token, int(supervisor), float(at))
                self.tries.setdefault(label, []).append(started)
                self.latest[int(token.partition("-")[0])] = started
                continue
            ended = next(each for each in self.tries[label] if each.token == token)
            ended.ended_at, ended.ending = float(at), event
            if event == RETURNED:
                self.returned.add(label)
