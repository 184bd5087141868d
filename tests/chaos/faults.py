"""The faults. Each runs on a thread of its own, so they overlap, and mends what it broke."""

import contextlib
import logging
import threading
import time
from itertools import count
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM

import psutil
from django.conf import settings
from django.db import Error, connection

from tests.chaos.shapes import Shape

logger = logging.getLogger("chaos")
LEASE = settings.JOBFLOW["LEASE"]
_AMBUSHED = (("plain", "valued"), ("atomic",), ("once",), ("limited", "adding", "continuing"))


class Over(Exception):
    """The run has been given up, so a fault need not wait any longer."""


class Faults:
    def __init__(self, fleet, database, redis, ledger, client):
        self.fleet, self.database, self.redis = fleet, database, redis
        self.ledger, self.client = ledger, client
        self.over = threading.Event()
        self._database_lock, self._redis_lock = threading.Lock(), threading.Lock()
        self._takeover_lock, self._takeovers = threading.Lock(), count()

    def inject(self, kind, random):
        try:
            getattr(self, kind.replace("-", "_"))(random)
        finally:
            connection.close()

    def kill_job_process(self, random):
        latest = self.ledger.latest

        def has_started(process):  # A worker exits if three in a row die as they start.
            return process.pid in latest or time.time() - process.create_time() > 5

        with self._worker(random, "kill a job process of") as place:
            started = self._until(lambda: list(filter(has_started, place.job_processes())))
            busy = [each for each in started if each.pid in latest and not latest[each.pid].ending]
            victim = random.choice(busy or started)
            with contextlib.suppress(psutil.NoSuchProcess):
                victim.kill()

    def kill_supervisor(self, random):
        with self._worker(random, "kill") as place:
            place.end(SIGKILL)
            place.start()

    def sigterm(self, random):
        with self._worker(random, "terminate") as place:
            place.end(*[SIGTERM] * random.randint(1, 2))
            place.start()

    def freeze_supervisor(self, random):
        with self._worker(random, "freeze the supervisor of") as place, _frozen(place, False):
            time.sleep(random.uniform(0.2, 2) * LEASE)

    def freeze_worker(self, random):
        with self._worker(random, "freeze all of") as place, _frozen(place, True):
            time.sleep(random.uniform(0.2, 2) * LEASE)

    def stale_commit(self, random):
        """Freeze a worker inside an atomic job. Resume it once another has run that job."""
        with self._takeover_lock:
            while not self._take_over(f"held{next(self._takeovers)}"):
                pass

    def _take_over(self, label):
        """Return False if another fault reached the job first."""
        self.client.urgent.put(Shape(label, "held", queue="default", priority=9))
        try:
            tries = self._until(lambda: self.ledger.tries.get(label))
            for place in self.fleet.places:
                if place.worker.pid != tries[0].supervisor:
                    continue
                with place.lock:
                    if place.worker.pid != tries[0].supervisor or len(tries) > 1 or tries[0].ending:
                        return False
                    logger.info("freeze %s in %s", place.worker.log.name, label)
                    with _frozen(place, True):
                        self._until(lambda: label in self.ledger.returned)
                        self.ledger.mark(f"{label}.go")
                    return True
            return False
        finally:
            self.ledger.mark(f"{label}.go")

    def cut_connections(self, random):
        listing, kill = {
            "postgresql": (
                "SELECT pid FROM pg_stat_activity"
                " WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()",
                "SELECT pg_terminate_backend(%s)",
            ),
            "mysql": (
                "SELECT id FROM information_schema.processlist"
                " WHERE db = DATABASE() AND id <> CONNECTION_ID()",
                "KILL CONNECTION %s",
            ),
        }[connection.vendor]
        with self._database_lock, connection.cursor() as cursor:
            cursor.execute(listing)
            found = cursor.fetchall()
            victims = random.sample(found, random.randint(len(found) // 2, len(found)))
            logger.info("cut %d of %d connections", len(victims), len(found))
            for victim in victims:
                with contextlib.suppress(Error):  # It has closed by itself.
                    cursor.execute(kill, victim)

    def crash_database(self, random):
        self._outage(self.database, self.database.crash, self._database_lock, random)

    def restart_database(self, random):
        self._outage(self.database, self.database.stop, self._database_lock, random)

    def stop_redis(self, random):
        self._outage(self.redis, self.redis.crash, self._redis_lock, random)

    def _outage(self, server, end, lock, random):
        with lock:
            logger.info("%s %s", end.__name__, type(server).__name__)
            end()
            time.sleep(random.choice((0, 0, 0.5, 1.5)) * LEASE)
            server.start()
            logger.info("%s is back", type(server).__name__)

    @contextlib.contextmanager
    def _worker(self, random, action):
        """A worker that is up, and that no other fault is using."""

        def free_place():
            for place in random.sample(self.fleet.places, len(self.fleet.places)):
                if place.lock.acquire(blocking=False):
                    if place.is_ready:
                        return place
                    place.lock.release()

        place = self._until(free_place)
        try:
            if random.random() < 2 / 3:
                self._ambush(place, random.choice(_AMBUSHED))
            logger.info("%s %s", action, place.worker.log.name)
            yield place
        finally:
            place.lock.release()

    def _ambush(self, place, kinds):
        """Wait a moment for a job that has done its work, but not returned. Chance finds few."""
        traps = [f"trap-{place.worker.pid}-{kind}" for kind in kinds]
        for trap in traps:
            self.ledger.mark(trap)
        deadline = time.monotonic() + 0.5
        self._until(
            lambda: time.monotonic() > deadline or not all(map(self.ledger.has_mark, traps))
        )
        for trap in traps:
            self.ledger.take_mark(trap)
        time.sleep(0.1)  # For the ledger to be read.

    def _until(self, condition):
        while not (value := condition()):
            if self.over.wait(0.05):
                raise Over
        return value


@contextlib.contextmanager
def _frozen(place, whole_tree):
    place.worker.signal(SIGSTOP, whole_tree)
    try:
        yield
    finally:
        place.worker.signal(SIGCONT, whole_tree)
        logger.info("resumed %s", place.worker.log.name)
