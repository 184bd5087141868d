"""Lets a supervisor thread outlast a database that is away."""

import logging
import threading
import time
from collections.abc import Callable
from types import TracebackType

from django.db import Error, connections

from django_jobflow import db
from django_jobflow.db.connections import connect_directly

logger = logging.getLogger("django_jobflow.worker")
_LONGEST_PAUSE = 1.0


class Patience:
    """Swallows an error in its block, and says how long to wait before the next attempt."""

    def __init__(self, purpose: str) -> None:
        self.purpose = purpose
        self.failures = 0
        self._until = 0.0

    @property
    def left(self) -> float:
        return max(0.0, self._until - time.monotonic()) if self.failures else 0

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        if not isinstance(error, Exception):
            if self.failures > 1:
                logger.info("Able to %s again.", self.purpose)
            self.failures = 0
            return False
        if not isinstance(error, Error):
            logger.error("Could not %s.", self.purpose, exc_info=error)
        elif self.failures % 60 == 1 and not db.session().is_conflict(error):
            reason = str(error).strip().partition("\n")[0]
            logger.warning("Could not %s, and will keep trying: %s", self.purpose, reason)
        self._until = time.monotonic() + min(0.02 * 2 ** min(self.failures, 10), _LONGEST_PAUSE)
        self.failures += 1
        connections.close_all()
        return True


def start_thread(
    name: str, work: Callable[[], None], on_crash: Callable[[], None]
) -> threading.Thread:
    """Start a thread that has a connection of its own."""

    def main() -> None:
        try:
            connect_directly()
            work()
        except BaseException:
            logger.exception("The worker's %s thread has crashed.", name)
            on_crash()
        finally:
            connections.close_all()

    thread = threading.Thread(target=main, name=f"jobflow-{name}", daemon=True)
    thread.start()
    return thread
