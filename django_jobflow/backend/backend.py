"""The class that the TASKS setting names.

`@task` loads it, perhaps before the models can be, so each method imports what it needs.
"""

from typing import Any

from django_jobflow.backend.framework import BaseTaskBackend, signals


class JobflowBackend(BaseTaskBackend):
    supports_defer = True
    supports_async_task = True
    supports_get_result = True
    supports_priority = True

    def enqueue(self, task: Any, args: Any, kwargs: Any) -> Any:
        from django_jobflow.backend.jobs import job_of
        from django_jobflow.backend.results import untried
        from django_jobflow.engine.dispatch import dispatch

        self.validate_task(task)
        job = job_of(task, args, kwargs, self.alias)
        result = untried(task, job, dispatch(job))
        signals.task_enqueued.send(type(self), task_result=result)
        return result

    def get_result(self, result_id: str) -> Any:
        from django_jobflow.backend.results import stored

        return stored(result_id)
