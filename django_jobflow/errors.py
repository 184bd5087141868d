"""The exceptions that users raise, catch or read."""

from datetime import timedelta


class JobflowError(Exception):
    """The base of every error that jobflow raises at its caller."""


class DefinitionError(JobflowError, TypeError, ValueError):
    """A job, option or pipeline is written wrongly."""


class EncodingError(JobflowError, TypeError, ValueError):
    """A value cannot be stored, or a stored value no longer fits its type."""


class LimitExceeded(JobflowError, ValueError):
    """Work is deeper, wider or larger than a setting allows."""


class DispatchError(JobflowError, ValueError):
    """Work cannot be dispatched or added as asked."""


class RunNotFound(JobflowError, LookupError):
    """No run has this id."""


class InvalidAction(JobflowError):
    """The run's present state does not allow this action."""


class UnknownJob(JobflowError, LookupError):
    """A stored name matches no declared job."""


class MissingObject(JobflowError, LookupError):
    """A model instance among a job's arguments has been deleted."""


class Fail(Exception):
    """Raise to end a job with no retry. End users see the text."""


class Snooze(Exception):
    """Raise to run a job again later, without using a try."""

    def __init__(self, delay: float | timedelta) -> None:
        super().__init__(delay)
        self.delay = delay


class Terminated(Exception):
    """The job was cancelled; `track()` raises this between items."""


class JobTimeout(TimeoutError):
    """The try ran past its `timeout` and was stopped."""


class WorkerLost(Exception):
    """The process that ran the job died or lost its lease."""


class JobExpired(Exception):
    """The job expired before it could start."""


class JobError(Exception):
    """A stored error: the original exception may belong to a process that is gone."""

    def __init__(self, type: str, message: str, traceback: str = "") -> None:
        super().__init__(type, message, traceback)
        self.type = type
        self.message = message
        self.traceback = traceback

    def __str__(self) -> str:
        return f"{self.type}: {self.message}"
