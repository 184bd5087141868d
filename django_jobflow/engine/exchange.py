"""Records outcomes and claims more in one transaction, so a chain costs one commit a step."""

from collections import Counter
from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import NamedTuple

from django_jobflow import db
from django_jobflow.db import Session
from django_jobflow.engine import tickets
from django_jobflow.engine.claim import Request, claim
from django_jobflow.engine.finish import record
from django_jobflow.engine.flow import Flow
from django_jobflow.engine.settle import changing, settle
from django_jobflow.engine.tree import Tree
from django_jobflow.rules import flags
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.record import Record


class Exchanged(NamedTuple):
    statuses: Counter[tuple[str, str]]  # of the recorded jobs, by queue
    lanes: set[str]  # that were given tickets and still hold them
    request: Request | None
    jobs: list[Record]
    more: bool  # The request's lane may hold more.


def exchange(
    outcomes: Sequence[Outcome],
    worker: str,
    ask: Callable[[set[str]], Request | None],
    session: Session,
) -> Exchanged:
    """`ask` hears which lanes the outcomes have given tickets, and says what to claim."""
    flow = Flow(tree := Tree(session))
    statuses: Counter[tuple[str, str]] = Counter()
    if outcomes:
        recorded = [tree.nodes[outcome.job.id] for outcome in record(flow, outcomes, worker)]
        settle(flow)
        statuses.update(map(attrgetter("queue", "status"), recorded))
    jobs: list[Record] = []
    used, more = tree.lanes, False
    if request := ask(used):
        jobs, more, returned = claim(session, request)
        if not more or {job.id for job in jobs}.issuperset(tree.issued):
            used = used - {request.lane}
        used |= returned
    tickets.announce(session, used)
    return Exchanged(statuses, used, request, jobs, more)


def commit_start(exchanged: Exchanged, worker: str) -> Exchanged:
    """Commit the start of a claimed job that needs it, or drop the job if its claim is gone.

    This locks the job's root. After the claim's locks, in one transaction, that would deadlock.
    """
    request, jobs = exchanged.request, exchanged.jobs
    if not (request and jobs and jobs[0].flags & flags.START_FIRST):
        return exchanged
    start = Outcome(jobs[0], request.claim_id, Event.RUNNING, db.now())

    def write(session: Session) -> Exchanged:
        with changing(session) as flow:
            started = jobs if record(flow, [start], worker) else []
        return exchanged._replace(jobs=started, lanes=exchanged.lanes | flow.tree.lanes)

    return db.transact(write)
