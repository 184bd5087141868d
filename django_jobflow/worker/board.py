"""What the supervisor's threads share: which lanes hold work, and how much to take from each."""

import socket
import threading
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import count

from django_jobflow.db.clock import ticks
from django_jobflow.rules import lanes
from django_jobflow.rules.record import SECOND
from django_jobflow.worker.config import GROUP_TIME, MAX_GROUP

_GROWTH = 16
_PACE_LASTS = 100_000  # microseconds; after so long a lull, a lane's next jobs may be of any kind


class Bell:
    """Wakes a clerk, which waits on it together with its pipe."""

    def __init__(self, prefixes: tuple[str, ...]) -> None:
        self.prefixes = prefixes  # of the lanes that the clerk claims from
        self.ear, self._mouth = socket.socketpair()
        self._rung = False

    def ring(self) -> None:
        if not self._rung:
            self._rung = True
            self._mouth.send(b".")

    def hush(self) -> None:
        self.ear.recv(64)
        self._rung = False

    def close(self) -> None:
        self._rung = True
        self.ear.close()
        self._mouth.close()


class Board:
    def __init__(self, queues: Collection[str]) -> None:
        self.look_again = threading.Event()  # for the scout
        self.claims: set[str] = set()  # that this worker holds, or is about to
        self._queues = queues
        self._lock = threading.Lock()
        self._clock = count(1)
        self._offered: dict[str, int] = {}  # lanes that may hold tickets, and since when
        self._served: dict[str, int] = {}
        self._backlogged: set[str] = set()
        self._paces: dict[str, tuple[int, int]] = {}
        self._idle: list[Bell] = []
        self._ended: Counter[tuple[str, str]] = Counter()

    def _serves(self, lane: str, prefixes: tuple[str, ...]) -> bool:
        return lane.startswith(prefixes) and (
            not self._queues or lanes.queue_of(lane) in self._queues
        )

    def offer(self, found: Iterable[str]) -> None:
        """Note lanes that hold tickets, and wake one idle clerk for each."""
        with self._lock:
            for lane in found:
                if lane.startswith((lanes.GATE, lanes.TIMER)):
                    self.look_again.set()
                elif self._serves(lane, (lanes.READY, lanes.SOLO)):
                    self._offered[lane] = next(self._clock)
                    if bell := next((b for b in self._idle if lane.startswith(b.prefixes)), None):
                        self._idle.remove(bell)
                        bell.ring()

    def has_work(self, prefixes: tuple[str, ...] = (lanes.READY, lanes.SOLO)) -> bool:
        with self._lock:
            return self._offers(prefixes)

    def _offers(self, prefixes: tuple[str, ...]) -> bool:
        return bool(self._offered) and any(lane.startswith(prefixes) for lane in self._offered)

    def stand_by(self, bell: Bell, wanted: bool) -> bool:
        """Return True if there is work for the clerk now. Otherwise it is rung when there is."""
        with self._lock:
            if bell in self._idle:
                self._idle.remove(bell)
            if wanted and self._offers(bell.prefixes):
                return True
            if wanted:
                self._idle.insert(0, bell)  # The process that ran last is the warmest.
            return False

    def choose(self, prefixes: tuple[str, ...], fresh: Iterable[str]) -> tuple[str, int] | None:
        """The lane whose turn it is, and its offer: 0 if only `fresh` is known to hold tickets."""
        with self._lock:
            open_lanes = [lane for lane in (*self._offered, *fresh) if self._serves(lane, prefixes)]
            if not open_lanes:
                return None
            lane = min(open_lanes, key=lambda lane: self._served.get(lane, 0))
            self._served[lane] = next(self._clock)
            return lane, self._offered.get(lane, 0)

    def served(self, lane: str, offer: int, more: bool) -> bool:
        """Note a claim on what `choose` returned. Return whether to offer the lane again."""
        with self._lock:
            if more and offer:
                self._backlogged.add(lane)
                return True
            self._backlogged.discard(lane)
            if not more and self._offered.get(lane) == offer:  # Otherwise tickets have come since.
                del self._offered[lane]
                self._served.pop(lane, None)
            return False

    def group_size(self, lane: str) -> int:
        size, at = self._paces.get(lane, (1, 0))
        if ticks() - at > _PACE_LASTS and lane not in self._backlogged:
            self._paces.pop(lane, None)
            return 1
        return size

    def learn(self, lane: str, jobs: int, seconds_per_job: float) -> None:
        """Size later groups by this one, but grow in steps: a few quick jobs prove little."""
        fits = GROUP_TIME / SECOND / seconds_per_job
        size = min(fits, max(self.group_size(lane), jobs * _GROWTH), MAX_GROUP)
        self._paces[lane] = max(1, int(size)), ticks()

    def count_ended(self, ended: Mapping[tuple[str, str], int]) -> None:
        with self._lock:
            for key, jobs in ended.items():
                self._ended[key] += jobs

    def ended(self) -> Counter[tuple[str, str]]:
        """How many jobs this worker has ended, by queue and status."""
        with self._lock:
            return self._ended.copy()
