"""Records outcomes and claims more in one transaction, so a chain costs one commit a step."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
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
    if not (request := ask(tree.lanes)):
        tickets.announce(session, tree.lanes)
        return Exchanged(statuses, tree.lanes, None, [], False)
    others = tree.lanes - {request.lane}
    tickets.announce(session, others)
    jobs = claim(session, request, is_last=True)
    more = len(jobs) == request.limit
    has_left_some = more and not {job.id for job in jobs}.issuperset(tree.issued)
    return Exchanged(statuses, tree.lanes if has_left_some else others, request, jobs, more)


def follow_up(exchanged: Exchanged, worker: str) -> Exchanged:
    """Do what depends on which jobs were claimed. Usually there is nothing.

    A job whose start must be committed first runs alone, and in no threaded process. Sorting that
    out locks roots, which would deadlock in the transaction that has locked the tickets.
    """
    request, jobs = exchanged.request, exchanged.jobs
    if not request:
        return exchanged
    if request.lane in exchanged.lanes:
        db.transact(partial(tickets.announce, used=[request.lane]), lean=True)
    careful = [job for job in jobs if job.flags & flags.START_FIRST]
    if not careful:
        return exchanged
    if request.has_threads:
        kept = [job for job in jobs if not job.flags & flags.START_FIRST]
        outcomes = [Outcome(job, request.claim_id, Event.PASSED_ON) for job in careful]
    else:
        kept = jobs[: jobs.index(careful[0]) or 1]
        outcomes = [Outcome(job, request.claim_id, Event.UNSTARTED) for job in jobs[len(kept) :]]
        if kept[0] is careful[0]:
            outcomes.append(Outcome(kept[0], request.claim_id, Event.RUNNING, db.now()))

    def write(session: Session) -> Exchanged:
        with changing(session) as flow:
            still_ours = kept if record(flow, outcomes, worker) else []
        return exchanged._replace(jobs=still_ours, lanes=exchanged.lanes | flow.tree.lanes)

    return db.transact(write, lean=True)
