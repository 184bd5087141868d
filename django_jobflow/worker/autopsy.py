"""Says what became of a job whose process ended under it."""

import logging

from django_jobflow.definition.registry import lookup
from django_jobflow.errors import JobTimeout, WorkerLost
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.text import describe
from django_jobflow.running import runner
from django_jobflow.running.context import Context, running
from django_jobflow.running.escort import Escort
from django_jobflow.running.verdict import verdict

logger = logging.getLogger("django_jobflow.jobs")


def lost(outcome: Outcome, ending: str) -> None:
    outcome.event = Event.LOST
    outcome.error = describe(WorkerLost(f"The job's process died: {ending}."))
    logger.error("%s (%s) lost its process: %s.", outcome.job.name, outcome.job.id, ending)


def stopped(outcome: Outcome, at_shutdown: bool) -> None:
    outcome.event = Event.HANDED_BACK if at_shutdown else Event.INTERRUPTED
    reason = "its worker shut down" if at_shutdown else "its process had to be killed"
    outcome.error = describe(WorkerLost(f"The job was stopped because {reason}."))


def timed_out(outcome: Outcome, host: Escort) -> None:
    """The job's own `can_retry` and `retry_delay` decide, as after any other error."""
    context = Context(outcome.job, outcome.claim_id, host)
    token = running.set(context)
    try:
        jobtype = lookup(outcome.job.name, outcome.job.flags)
        context.options = runner.options_of(outcome.job, jobtype)
        if jobtype.overrides & {"can_retry", "retry_delay"}:
            runner.load(context, jobtype)
    except Exception:
        logger.exception("%s could not be loaded, so its options decide.", outcome.job.name)
    try:
        limit = f" after {context.options.timeout:g} s" if context.options.timeout else ""
        decided = verdict(context, JobTimeout(f"The job timed out{limit}."))
    finally:
        running.reset(token)
    outcome.event, outcome.error, outcome.delay = Event.TIMED_OUT, decided.error, decided.delay
