"""Lets an `async def` job use the parts of its context that need the database."""

import asyncio
from collections.abc import Callable
from functools import wraps

from asgiref.sync import AsyncToSync


def on_job_thread[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Called from a coroutine, it blocks that while it runs on the job's own connection."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        # The job's thread waits in async_to_sync(), serving what is submitted to this executor.
        executor = getattr(AsyncToSync.executors, "current", None)
        if executor is None or not _in_coroutine():
            return function(*args, **kwargs)
        value: T = executor.submit(function, *args, **kwargs).result()
        return value

    return call


def _in_coroutine() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
