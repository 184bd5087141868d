"""Random work, built twice over: for the engine and for the model."""

from contextvars import ContextVar
from itertools import count
from typing import Any

from django_jobflow import Job, batch, chain
from tests.model.nodes import Node

script = ContextVar("script")  # what the job that is about to run will do


class Plain(Job):
    label: str

    def handle(self) -> Any:
        return script.get().perform(self, "handle")

    def is_expired(self):
        return script.get().event == "expired"


class Mourning(Plain):
    def failed(self, error):
        script.get().perform(self, "failed")


class Compensating(Plain):
    def compensate(self, result):
        script.get().perform(self, "compensate", result)


class Both(Mourning, Compensating):
    pass


HOOKS = {
    Plain: (),
    Mourning: ("failed",),
    Compensating: ("compensate",),
    Both: ("failed", "compensate"),
}


class Trees:
    def __init__(self, random, in_line):
        """With `in_line`, most jobs follow another job in a chain."""
        self.kinds = [chain] * 7 + [batch] if in_line else [chain, batch]
        self.sizes = [1, 4, 6, 8] if in_line else [0, 1, 2, 2, 3, 3, 4]
        self.job_odds = 0.85 if in_line else 0.45
        self.random, self._numbers = random, count()
        # Each seed has its own mix, so that some are thick with a feature and others free of it.
        self.callbacks = random.choice([0, 0.05, 0.15])
        self.lenient = random.choice([0.1, 0.4, 0.8])
        self.undoes = random.choice([0, 0.3, 0.7])

    def chance(self, odds):
        return self.random.random() < odds

    def build(self, levels, job_odds=None):
        label = f"n{next(self._numbers)}"
        is_job = levels <= 0 or self.chance(job_odds or self.job_odds)
        work, node = self._job(label) if is_job else self._pipeline(label, levels)
        if self.chance(0.05):
            work = work.delay_for(60)
        for role, method in ("then", "then"), ("catch", "catch"), ("finally", "finally_"):
            while levels >= 0 and self.chance(self.callbacks):
                callback, model = self.build(min(levels - 1, 1), 0.6)
                work = getattr(work, method)(callback)
                node.callbacks += node.adopt([model], role)
        return work, node

    def _job(self, label):
        cls = self.random.choice([Plain, Plain, Compensating, *HOOKS])
        node, options = Node(label, hooks=HOOKS[cls]), {}
        if self.chance(0.25):
            options["max_retries"] = node.max_retries = self.random.randint(1, 2)
        if self.chance(0.05):
            options["rerun_if_lost"], node.at_most_once = False, True
        if self.chance(0.05):
            options["atomic"] = True
        if self.chance(0.05):
            options["concurrency"] = 1
        if self.chance(0.1):
            options["weight"] = self.random.choice([0.5, 7])
        if self.chance(0.1):
            options["unique"] = label == "n0"
        return cls(label).using(**options) if options else cls(label), node

    def _pipeline(self, label, levels):
        parts = [self.build(levels - 1) for _ in range(self.random.choice(self.sizes))]
        make = self.random.choice(self.kinds)
        work, node = make([work for work, _ in parts], name=label), Node(label, make.__name__)
        node.steps = node.adopt([step for _, step in parts])
        if make is batch and self.chance(self.lenient):
            work, node.lenient = work.allow_failures(), True
        if self.chance(self.undoes):
            work, node.undoes = work.undo_on_failure(), True
        return work, node
