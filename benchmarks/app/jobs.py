import time

from benchmarks.app.models import Account
from benchmarks.clock import tick
from django_jobflow import current, job

SLEEPER = 1


@job
def noop() -> None:
    tick()


@job
def sleep(seconds: float) -> None:
    time.sleep(seconds)
    tick(SLEEPER)


@job
def deposit(account_id: int) -> None:
    account = Account.objects.get(pk=account_id)
    account.balance += 1
    account.save(update_fields=["balance"])
    tick()


@job
def take_model(account: Account) -> None:
    tick()


@job
def take_text(text: str) -> None:
    tick()


@job
def report_progress() -> None:
    for _ in current().watcher.track(range(100)):
        pass
    tick()


@job(concurrency=2)
def limited() -> None:
    tick()


@job
def fail() -> None:
    tick()
    raise ValueError("This job always fails.")
