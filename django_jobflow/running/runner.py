"""Runs one try of one job."""

from collections.abc import Callable
from functools import partial
from inspect import iscoroutinefunction
from typing import Any

from asgiref.sync import async_to_sync
from django.db import Error, transaction
from msgspec.structs import replace

from django_jobflow import db, signals
from django_jobflow.conf import conf
from django_jobflow.db import Session
from django_jobflow.db.clock import offset
from django_jobflow.definition import middleware
from django_jobflow.definition.job import Job
from django_jobflow.definition.jobtype import JobType
from django_jobflow.definition.options import Options, exponential, override
from django_jobflow.definition.registry import lookup
from django_jobflow.definition.work import Work
from django_jobflow.engine import checkpoint, events
from django_jobflow.engine.finish import finish
from django_jobflow.engine.planner import Planner
from django_jobflow.errors import Snooze, UnknownJob
from django_jobflow.rules import flags
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.record import Record, read_spec
from django_jobflow.rules.text import describe
from django_jobflow.running.context import Context, running
from django_jobflow.running.verdict import verdict
from django_jobflow.watching.run import watch

_HOOKS = flags.CALLS_FAILED | flags.CALLS_COMPENSATE
_COMPENSATION_RETRIES = 5
_OUTAGE_PAUSE = 1  # seconds


def run(context: Context) -> Outcome:
    """Raises nothing but KeyboardInterrupt. The host fills in the outcome's times."""
    record = context.record
    try:
        jobtype = lookup(record.name, record.flags)
    except UnknownJob as error:
        context.raised = error
        return Outcome(record, context.claim_id, Event.UNKNOWN, error=describe(error))
    token = running.set(context)
    try:
        context.options = options = options_of(record, jobtype)
        if options.timeout:
            context.host.limit_time(options.timeout)
        return _atomically(context, jobtype) if options.atomic else _try(context, jobtype)
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        return verdict(context, error)
    finally:
        running.reset(token)


def options_of(record: Record, jobtype: JobType) -> Options:
    options = jobtype.options
    if record.spec:
        options = override(options, read_spec(record.spec).options or {})
    if record.flags & flags.CALLS_FAILED:
        return replace(options, max_retries=0)
    if record.flags & flags.CALLS_COMPENSATE:
        backoff = exponential(1, 60) if options.backoff == Options().backoff else options.backoff
        retries = max(options.max_retries, _COMPENSATION_RETRIES)
        return replace(options, max_retries=retries, backoff=backoff)
    return options


def load(context: Context, jobtype: JobType) -> Job:
    """The job as its try starts: with its latest checkpoint, or else as it was dispatched."""
    record, args = context.record, context.record.args
    try:
        if record.flags & _HOOKS:
            args = checkpoint.latest(record.id) or checkpoint.arguments(
                read_spec(record.spec).target or ""
            )
        elif record.tries or record.flags & flags.ALONE:
            args = checkpoint.latest(record.id) or args
        if args is None:
            args = checkpoint.dispatched(record.id)
    except Error as error:
        if db.session().is_passing(error):  # The job's own code has not run yet.
            raise Snooze(_OUTAGE_PAUSE) from error
        raise
    context.job = job = jobtype.decode(args)
    job._context = context
    return job


def _try(context: Context, jobtype: JobType) -> Outcome:
    record = context.record
    asks_job = "is_expired" in jobtype.overrides and not record.flags & _HOOKS
    if record.spec and not asks_job and context.expired():
        return Outcome(record, context.claim_id, Event.EXPIRED)
    if conf().MIDDLEWARE:  # Around the loading too: a tenant decides which row a key means.
        with middleware.around(read_spec(record.spec).context):
            return _call(context, jobtype, asks_job)
    return _call(context, jobtype, asks_job)


def _call(context: Context, jobtype: JobType, asks_job: bool) -> Outcome:
    record, job = context.record, load(context, jobtype)
    if asks_job and job.is_expired():
        return Outcome(record, context.claim_id, Event.EXPIRED)
    if signals.started.receivers:
        events.send(signals.started, record.id, record.name, job=job)
    if record.flags & _HOOKS:
        value = _call_hook(context, job)
    else:
        value = async_to_sync(job.handle)() if jobtype.is_async else job.handle()
    outcome = Outcome(record, context.claim_id, Event.RETURNED)
    if context.reporter:
        outcome.report = context.reporter.collect(offset(may_query=False))
        if context.reporter.saw_stop:
            outcome.event = Event.STOPPED
            return outcome
    if context.added and context.enclosing:
        under, added_by = context.enclosing
        outcome.additions = Planner(record.flags & flags.SYNC).steps(context.added, under, added_by)
    if isinstance(value, Work):
        outcome.continuation = Planner(record.flags & flags.SYNC).steps(
            [value], record, (record.id,)
        )
    elif value is not None:
        outcome.result = jobtype.encode_result(value)
    return outcome


def _call_hook(context: Context, job: Job) -> Work | None:
    target = watch(read_spec(context.record.spec).target or "")
    hook: Callable[[Any], Any]
    if context.record.flags & flags.CALLS_FAILED:
        hook, argument = job.failed, target.error
    elif target.node.flags & flags.UNDONE:
        return None
    else:
        hook, argument = job.compensate, target.result
    value = async_to_sync(hook)(argument) if iscoroutinefunction(hook) else hook(argument)
    return value if isinstance(value, Work) else None


def _atomically(context: Context, jobtype: JobType) -> Outcome:
    """Commit the job's writes together with its success, or not at all."""
    record, claim_id = context.record, context.claim_id
    in_job, booking, outermost = False, False, db.session().own
    try:
        with transaction.atomic():
            in_job = True
            if outermost:
                transaction.on_commit(context.host.committed)
            outcome = _try(context, jobtype)
            if outcome.event is not Event.RETURNED:
                transaction.set_rollback(True)
                return outcome
            outcome.started_at, outcome.marked, booking = context.host.started_at(), True, True
            if not db.transact(partial(_book, context, outcome, outermost), lean=True):
                transaction.set_rollback(True)  # Another worker has taken the job over.
                return Outcome(record, claim_id, Event.INTERRUPTED)
    except Error as error:
        if (in_job and not booking) or not db.session().is_passing(error):
            raise
        # The job did no wrong. If the commit did go through, the claim will refuse this.
        return Outcome(record, claim_id, Event.SNOOZED, delay=0 if booking else _OUTAGE_PAUSE)
    return Outcome(record, claim_id, Event.RECORDED)


def _book(context: Context, outcome: Outcome, commits_next: bool, session: Session) -> bool:
    if commits_next:
        session.limit_idle_time()
    return bool(finish(session, [outcome], context.host.label))
