"""One job for each kind of shape. Each writes its starts and ends in the ledger."""

import os
import time

from django.conf import settings

from django_jobflow import Fail, Job, Snooze, batch, chain, current
from tests.chaos import shapes
from tests.chaos.ledger import RAISED, RETURNED, Ledger
from tests.chaos.models import Effect

ledger = Ledger(settings.CHAOS_FOLDER)


def build(shape):
    if shape.is_job:
        work = _CLASSES[shape.kind](shape.label)
    else:
        steps = [build(step) for step in shape.steps if not step.is_added]
        work = {"chain": chain, "batch": batch}[shape.kind](steps, name=shape.label)
    if shape.allows_failures:
        work = work.allow_failures()
    if shape.queue:
        work = work.on_queue(shape.queue).with_priority(shape.priority)
    if shape.delay:
        work = work.delay_for(shape.delay)
    for method, callback in shape.callbacks.items():
        work = getattr(work, method)(build(callback))
    return work


class Plain(Job):
    label: str

    def handle(self):
        token = ledger.start(self.label)
        try:
            value = self.act(token)
        except Exception:
            ledger.write(RAISED, self.label, token)
            raise
        if ledger.take_mark(f"trap-{os.getppid()}-{type(self).__name__.lower()}"):
            time.sleep(0.4)  # A fault is about to strike this worker.
        ledger.write(RETURNED, self.label, token)
        return value

    def act(self, token):
        """A job that returns its token shows which of its tries was recorded."""


class Valued(Plain):
    def act(self, token):
        return token


class Atomic(Plain, atomic=True, max_retries=3, backoff=0.5):
    def act(self, token):
        Effect.objects.create(label=self.label)
        return token


class Once(Plain, rerun_if_lost=False):
    def act(self, token):
        time.sleep(0.01)
        return token


class Limited(Plain, concurrency=shapes.CONCURRENCY):
    def act(self, token):
        time.sleep(0.01)
        return token


class Slow(Plain):
    def act(self, token):
        for _ in self.watcher.track(range(10), message=self.label):
            time.sleep(0.01)
        return token


class Flaky(Atomic):
    def act(self, token):
        super().act(token)
        if ledger.mark(self.label):
            raise ValueError("The first try fails after its write.")
        return token


class Snoozing(Plain):
    def act(self, token):
        if ledger.mark(self.label):
            raise Snooze(0.1)


class Failing(Plain):
    def act(self, token):
        if ledger.mark(self.label):
            raise Fail("It fails until an operator retries it.")


class Continuing(Plain):
    def act(self, token):
        return build(shapes.continuation(self.label))


class Adding(Plain):
    def act(self, token):
        current().add(build(shapes.addition(self.label)))


class Held(Atomic):
    """Its first try stays in its transaction until it is let go."""

    def act(self, token):
        is_first = ledger.mark(self.label)
        super().act(token)
        while is_first and not ledger.has_mark(f"{self.label}.go"):
            time.sleep(0.02)
        return token


_CLASSES = {
    cls.__name__.lower(): cls
    for cls in (
        *(Plain, Valued, Atomic, Once, Limited, Slow, Flaky),
        *(Snoozing, Failing, Continuing, Adding, Held),
    )
}
