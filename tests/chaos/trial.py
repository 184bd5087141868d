"""One run on one database: the work and the faults side by side, and then the checks."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

from django.conf import settings
from django.core.management import call_command
from django.db import connection

from tests.chaos import checker, shapes
from tests.chaos.client import Client
from tests.chaos.faults import Faults
from tests.chaos.fleet import Fleet
from tests.chaos.ledger import RETURNED, Ledger
from tests.chaos.models import Effect
from tests.recount import check_counters

_AT_ONCE = 3  # faults
_AHEAD = 6  # Jobs are dispatched up to the point of this many faults from now.
_HANG_AFTER = 60  # seconds in which no new job returns and no fault ends


class Trial:
    def __init__(self, seed, jobs, deck, database, redis):
        """`deck` lists the kinds of fault, in the order that they strike."""
        self.seed, self.jobs, self.deck = seed, jobs, deck
        self.ledger, self.fleet = Ledger(settings.CHAOS_FOLDER), Fleet(settings.CHAOS_FOLDER)
        self.client = Client(Random(f"{seed} client"), shapes.forest(Random(seed), jobs))
        self.faults = Faults(self.fleet, database, redis, self.ledger, self.client)
        self.struck = Counter()
        self.violations = []

    def run(self):
        self.ledger.create()
        call_command("migrate", run_syncdb=True, verbosity=0)
        with self.fleet:
            with ThreadPoolExecutor(_AT_ONCE) as threads:
                try:
                    self._drive(threads)
                finally:
                    self.faults.over.set()
            self.fleet.stop()
        connection.close()
        self._check()

    def _drive(self, threads):
        """Faults are spread over the jobs, not over time, so a slow machine gets the same run."""
        due = list(enumerate(self.deck, 1))
        active = {}
        progress, progress_at = None, time.monotonic()
        while due or active or not self.client.is_done:
            # Work that is finished before its faults strike would prove nothing.
            self.client.turn(up_to=self.jobs * (1 - (len(due) - _AHEAD) / len(self.deck)))
            self.ledger.read()
            self.fleet.replace_dead()
            for future in [future for future in active if future.done()]:
                future.result()
                self.struck[active.pop(future)] += 1
            share = len(self.ledger.returned) / self.jobs
            if due and len(active) < _AT_ONCE and share >= 0.9 * due[0][0] / len(self.deck):
                number, kind = due.pop(0)
                random = Random(f"{self.seed} fault {number}")
                active[threads.submit(self.faults.inject, kind, random)] = kind
            if progress != (progress := (share, self.struck.total())):
                progress_at = time.monotonic()
            elif time.monotonic() - progress_at > _HANG_AFTER:
                self.violations.append(f"hang: nothing has moved for {_HANG_AFTER} s")
                return
            time.sleep(0.05)

    def _check(self):
        self.ledger.read()
        self.client.copy_all()
        effects = Counter(Effect.objects.values_list("label", flat=True))
        self.violations += self.fleet.violations
        self.violations += checker.check(self.client.stories.values(), self.ledger.tries, effects)
        try:
            check_counters(finished=True)
        except AssertionError as error:
            self.violations.append(f"recount: {error!r}")

    def figures(self):
        trees = [story.shape for story in self.client.stories.values()]
        jobs = [job.label for tree in trees for job in tree.jobs()]
        tries = [self.ledger.tries.get(label, ()) for label in jobs]
        return {
            "jobs": f"{len(jobs):,} in {len(trees):,} trees,"
            f" and {len(self.ledger.tries.keys() - set(jobs)):,} more in callbacks",
            "faults": f"{self.struck.total()}: {_listed(self.struck)}",
            "operator": _listed(self.client.actions),
            "takeovers": self.fleet.takeovers(),
            "cut short": f"{sum(not t.ending for each in tries for t in each):,} tries",
            "repeats": f"{sum(sum(t.ending == RETURNED for t in each) > 1 for each in tries):,}"
            " jobs returned more than once",
            "violations": len(self.violations),
        }


def _listed(counts):
    return ", ".join(f"{count} {name}" for name, count in sorted(counts.items())) or "none"
