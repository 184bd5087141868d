from django.tasks import task

from benchmarks.clock import tick


@task
def noop_task() -> None:
    tick()
