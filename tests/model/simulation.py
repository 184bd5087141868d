"""Plays workers and an operator at random against the engine, and tells the model the same."""

from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from functools import partial
from itertools import permutations
from random import Random

from msgspec.structs import replace

from django_jobflow import Fail, InvalidAction, Snooze, current, db, watch
from django_jobflow.definition.watcher import Watcher
from django_jobflow.engine import limits, timers
from django_jobflow.engine.claim import Request, claim
from django_jobflow.engine.finish import finish
from django_jobflow.engine.shortcut import Shortcut
from django_jobflow.errors import JobTimeout, Terminated
from django_jobflow.rules import lanes
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.record import SECOND, Record, Report
from django_jobflow.running import runner
from django_jobflow.running.context import Context
from django_jobflow.running.verdict import verdict
from tests.model import events
from tests.model.comparison import Stored, drawing, expected_view, failures
from tests.model.rules import settle
from tests.model.trees import Trees, script
from tests.recount import check_counters

RAISES = {
    "raised": ValueError,
    "refused": Fail,
    "timed out": JobTimeout,
    "stopped": Terminated,
    "snoozed": partial(Snooze, 30),
}
UNRUN = {"unstarted": Event.UNSTARTED, "lost": Event.LOST, "interrupted": Event.INTERRUPTED}
MISHAPS = ["raised"] * 3 + ["refused"] * 2 + ["timed out", "snoozed", "expired", "lost", *UNRUN]


@dataclass(eq=False)
class Try:
    """A claimed job, what it is to do, and what it saw when it did."""

    record: Record
    claim_id: str
    shortcut: Shortcut
    marked: bool = False
    event: str = "returned"
    added: list = field(default_factory=list)  # pairs of work and its model
    returned: tuple | None = None
    outcome: Outcome | None = None
    saw: tuple | None = None

    def perform(self, job, method, result=None):
        failure = current().failure
        cause = failure and (db.key(failure.job.id), failure.index)
        self.saw = job.label, method, current().try_index, result, current().previous, cause
        if self.added:
            current().add(work for work, _ in self.added)
        if self.event in RAISES:
            job.watcher.progress(1, 3)
            raise RAISES[self.event]()
        return self.returned[0] if self.returned else job.label

    def tell(self, job):
        if self.outcome.started_at:
            events.start(job)
        added, returned = deepcopy(([m for _, m in self.added], self.returned and self.returned[1]))
        events.report(job, self.event, added, returned)


class Host:
    label = "simulation"
    new_watcher = Watcher
    started_at = staticmethod(db.now)


class Simulation:
    def __init__(self, seed, in_line=False):
        self.random = random = Random(seed)
        self.trees = Trees(random, in_line)
        self.mishaps, self.growth = random.choice([0.1, 0.25, 0.5]), random.choice([0, 0.1, 0.25])
        self.cancels, self.retries = random.choice([0, 0.3, 1.5]), random.choice([0.5, 3])
        self.held, self.past, self.shortcuts = [], [], 0
        work, self.root = self.trees.build(random.randint(2, 4), job_odds=0.05)
        self.run = work.dispatch()
        self.root.released = True
        self.check()

    def play(self, steps):
        moves = [self.claim, self.work, self.report, self.mark, self.repeat, self.hurry]
        moves += [self.cancel, self.retry]
        for _ in range(steps):
            weights = [4, 5, 5, 1, 0.3, 0.3, self.cancels, self.retries]
            self.random.choices(moves, weights)[0]()
            if self.is_over():
                self.retry()
        self.mishaps, self.growth = self.mishaps / 2, 0
        for _ in range(1000):
            if self.is_over():
                break
            for move in self.claim, self.work, self.report:
                move()
        assert self.is_over(), drawing(self.root)
        check_counters(finished=True)
        assert self.run.wait(0).result == self.root.result
        below = list(self.root.below())
        assert {db.key(run.id) for run in self.run.undone} == {n.id for n in below if n.undone}
        assert {db.key(run.id) for run in self.run.failures} == set(failures(self.root))

    def is_over(self):
        return all(node.ended for node in self.root.everything())

    def node(self, held, root=None):
        return next(n for n in (root or self.root).everything() if n.id == held.record.id)

    def check(self, alternatives=()):
        settle(self.root)
        stored = Stored()
        if difference := stored.difference(self.root):
            self.root = next((m for m in alternatives if not stored.difference(m)), self.root)
            assert not stored.difference(self.root), f"{difference}\n{drawing(self.root)}"
        check_counters()

    def claim(self):
        if not any(node.is_ready for node in self.root.everything()):
            return
        if self.trees.chance(0.5):
            db.transact(partial(timers.promote, due_by=db.now() + 10**6 * SECOND))
        db.transact(partial(limits.admit, due_by=db.now()))
        size = self.random.randint(1, 4)
        request = Request(db.new_key(), db.new_key(), lanes.READY + "default", size)
        for record in db.transact(partial(claim, request=request)):
            self.hold(record, request.claim_id, Shortcut(Host.label))

    def hold(self, record, claim_id, shortcut):
        self.held.append(held := Try(record, claim_id, shortcut))
        job = self.node(held)
        print("claim", job)
        assert job.is_ready
        job.claimed = True
        shortcut.look_ahead(record)

    def some(self, have_run):
        tries = [held for held in self.held if bool(held.outcome) == have_run]
        return self.random.sample(tries, min(len(tries), self.random.randint(1, 4)))

    def mark(self):
        marks = []
        for held in self.some(have_run=False):
            report = Report(self.random.randint(0, 7), 7) if self.trees.chance(0.5) else None
            mark = Outcome(held.record, held.claim_id, Event.RUNNING, db.now(), report=report)
            marks.append(replace(mark, marked=held.marked))
            held.marked = True
            print("mark", self.node(held))
            events.start(self.node(held))
        if marks:
            assert self.finish(marks) == marks
            self.check()

    def work(self):
        for held in self.some(have_run=False):
            job = self.node(held)
            self.choose(held, job)
            if held.event in UNRUN:
                began = held.event != "unstarted" and self.trees.chance(0.7)
                held.outcome = Outcome(held.record, held.claim_id, UNRUN[held.event])
            else:
                began, held.outcome = True, self.perform(held, job)
            held.outcome.started_at, held.outcome.marked = db.now() if began else None, held.marked
            held.outcome.ended_at = held.outcome.started_at
            if held.outcome.event is Event.RECORDED:
                self.record([held])

    def choose(self, held, job):
        chance = self.trees.chance
        if job.method == "compensate" and job.target.undone:
            return
        if job.stop and chance(0.3):
            held.event = "stopped"
        elif chance(self.mishaps):
            mishaps = [m for m in MISHAPS if m != "expired" or job.method == "handle"]
            held.event = self.random.choice(mishaps)
        if events.enclosing(job)[0] and chance(self.growth):
            held.added = [self.trees.build(1) for _ in range(self.random.randint(1, 2))]
        if job.method == "handle" and chance(self.growth):
            held.returned = self.trees.build(1)

    def perform(self, held, job):
        script.set(held)
        context = Context(held.record, held.claim_id, Host())
        outcome = runner.run(context)
        if held.event == "expired" or (job.method == "compensate" and job.target.undone):
            assert held.saw is None
        else:
            assert held.saw == expected_view(job), context.raised
        if held.event == "timed out":
            outcome = replace(verdict(context, JobTimeout()), event=Event.TIMED_OUT)
        return outcome

    def finish(self, outcomes):
        return db.transact(partial(finish, outcomes=outcomes, worker=Host.label))

    def report(self):
        group = self.some(have_run=True)
        if len(group) == 1 and (step := group[0].shortcut.take(group[0].outcome)):
            self.record(group, step)
            self.shortcuts += 1
        elif group:
            outcomes = [held.outcome for held in group]
            twice = outcomes[:1] if self.trees.chance(0.1) else []
            assert self.finish(outcomes + twice) == outcomes
            self.record(group)

    def record(self, group, next_step=None):
        """Outcomes that arrive together race: they may count at once, or in any order."""
        print("report", [(self.node(held), held.event, held.added) for held in group])
        before = deepcopy(self.root) if len(group) > 1 else None

        def in_each_order():
            for order in permutations(group if before else ()):
                model = deepcopy(before or self.root)
                self.start_all(order, model)
                for held in order:
                    held.tell(self.node(held, model))
                    settle(model)
                yield model

        self.start_all(group, self.root)
        for held in group:
            held.tell(self.node(held))
            self.held.remove(held)
            self.past.append(held.outcome)
        if next_step:
            settle(self.root)
            self.hold(next_step, group[0].claim_id, group[0].shortcut)
        self.check(in_each_order())

    def start_all(self, group, model):
        for held in group:
            if held.outcome.started_at:
                events.start(self.node(held, model))

    def repeat(self):
        if self.past:
            stale = self.random.choice(self.past)
            event = self.random.choice([Event.RETURNED, Event.RUNNING, Event.LOST])
            assert self.finish([replace(stale, event=event)]) == []
            self.check()

    def pick(self, is_likely):
        nodes = list(self.root.everything())
        likely = [node for node in nodes if is_likely(node)]
        return self.random.choice(likely if likely and self.trees.chance(0.9) else nodes)

    def hurry(self):
        with suppress(InvalidAction):
            timers.run_now(self.pick(lambda node: not node.ended).id)
        self.check()

    def cancel(self):
        node = self.pick(lambda node: not node.ended)
        print("cancel", node)
        watch(node.id).cancel()
        events.cancel(node)
        self.check()

    def retry(self):
        node = self.pick(lambda n: n.ended and any(j.status != "succeeded" for j in n.below()))
        print("retry", node)
        is_allowed = events.retry(node)
        try:
            watch(node.id).retry()
        except InvalidAction as refusal:
            assert not is_allowed, f"{refusal}\n{drawing(self.root)}"  # noqa: PT017
        else:
            assert is_allowed, drawing(self.root)
        self.check()
