"""Turns an exception from a job into an outcome, whatever the job's own hooks do."""

import logging

from django_jobflow.db.clock import offset
from django_jobflow.definition.options import seconds
from django_jobflow.errors import EncodingError, Fail, MissingObject, Snooze, Terminated
from django_jobflow.rules import flags
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.text import describe
from django_jobflow.running.context import Context

logger = logging.getLogger("django_jobflow.jobs")


def verdict(context: Context, error: BaseException) -> Outcome:
    outcome = Outcome(context.record, context.claim_id, Event.RAISED)
    if context.reporter:
        outcome.report = context.reporter.collect(offset(may_query=False))
    if isinstance(error, Terminated):
        outcome.event = Event.STOPPED
        return outcome
    if isinstance(error, Snooze):
        try:
            outcome.event, outcome.delay = Event.SNOOZED, seconds(error.delay, "Snooze's delay")
            return outcome
        except ValueError as mistake:
            error = mistake
    context.raised = error
    outcome.error = describe(error)
    outcome.delay = _retry_delay(context, error)
    is_deliberate = isinstance(error, Fail) and not (error.__cause__ or error.__context__)
    logger.log(
        logging.ERROR if outcome.delay is None else logging.WARNING,
        "%s (%s) failed on try %d%s: %s: %s",
        context.record.name,
        context.id,
        context.try_index,
        "" if outcome.delay is None else f", and may retry in {outcome.delay:g} s",
        outcome.error.type,
        outcome.error.message.partition("\n")[0][:300],
        exc_info=error if error.__traceback__ and not is_deliberate else None,
    )
    return outcome


def _retry_delay(context: Context, error: BaseException) -> float | None:
    job, options = context.job, context.options
    if isinstance(error, Fail) or (not job and isinstance(error, MissingObject | EncodingError)):
        return None
    if job and not context.record.flags & (flags.CALLS_FAILED | flags.CALLS_COMPENSATE):
        try:
            return seconds(job.retry_delay(), "retry_delay()") if job.can_retry(error) else None
        except Exception:
            logger.exception("can_retry() or retry_delay() raised, so the options decide.")
    if context.try_index > options.max_retries:
        return None
    return options.delay_after(context.try_index)
