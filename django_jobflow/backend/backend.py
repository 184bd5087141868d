"""The class that the TASKS setting names. `@task` loads it, perhaps before the models can be."""

from typing import Any

from django.tasks import signals
from django.tasks.backends.base import BaseTaskBackend

lazy from django_jobflow.backend.jobs import job_of
lazy from django_jobflow.backend.results import stored, untried
lazy from django_jobflow.engine.dispatch import dispatch


class JobflowBackend(BaseTaskBackend):
    supports_defer = True
    supports_async_task = True
    supports_get_result = True
    supports_priority = True

    def enqueue(self, task: Any, args: Any, kwargs: Any) -> Any:
        self.validate_task(task)
        job = job_of(task, args, kwargs, self.alias)
        result = untried(task, job, dispatch(job))
        signals.task_enqueued.send(type(self), task_result=result)
        return result

    def get_result(self, result_id: str) -> Any:
        return stored(result_id)
