"""Records what became of claimed jobs."""

from collections.abc import Sequence

from msgspec.structs import replace

from django_jobflow.db import Session, queries
from django_jobflow.engine import grow, limits
from django_jobflow.engine.flow import Flow
from django_jobflow.engine.retries import Retries
from django_jobflow.engine.settle import changing
from django_jobflow.engine.tree import Tree
from django_jobflow.rules import flags
from django_jobflow.rules.names import STEP, SUCCEEDED, WAITING
from django_jobflow.rules.outcome import Event, Outcome
from django_jobflow.rules.record import Record, Report, dump, read_report

_NEEDS_LOCK = flags.HAS_CALLBACKS | flags.UNIQUE | flags.LIMITED
_RETURNED, _RUNNING = Event.RETURNED, Event.RUNNING


def finish(session: Session, outcomes: Sequence[Outcome], worker: str | None) -> list[Outcome]:
    """Return the outcomes that counted. The others name a claim that no longer lists their job."""
    with changing(session) as flow:
        return record(flow, outcomes, worker)


def record(flow: Flow, outcomes: Sequence[Outcome], worker: str | None) -> list[Outcome]:
    outcomes = _lock_and_load(flow.tree, outcomes)
    apply(flow, outcomes, worker)
    return outcomes


def apply(flow: Flow, outcomes: Sequence[Outcome], worker: str | None) -> None:
    """Make the moves that outcomes call for. Their jobs and ancestors must be in the tree."""
    tree = flow.tree
    jobs = [tree.nodes[outcome.job.id] for outcome in outcomes]
    for job, outcome in zip(jobs, outcomes, strict=True):
        if outcome.started_at and job.status == WAITING:
            flow.begin(job, outcome.started_at)
            job.worker, job.report = worker, None
        if outcome.report:
            _show(flow, job, outcome.report)
    retries = Retries(flow, worker)
    started = []
    for job, outcome in zip(jobs, outcomes, strict=True):
        if outcome.event is _RETURNED:
            _succeed(flow, job, outcome)
        elif outcome.event is not Event.RUNNING:
            retries.decide(job, outcome)
        elif job.flags & flags.LIMITED and not outcome.marked:
            started.append(job)
    retries.save()
    if started:
        limits.free(tree, started, rates_only=True)


def _lock_and_load(tree: Tree, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Return the outcomes whose claims still list their jobs."""
    plain, others = split(outcomes)
    inner = [job for job in plain if job.parent_id] + others
    roots = {job.root_id or job.id for job in inner}
    near = {job.parent_id for job in inner} | {job.next_id for job in inner}
    near_ids = {*filter(None, near), *(job.id for job in others)}
    claim_ids = {outcome.claim_id for outcome in outcomes}
    claims, nodes = queries.lock_claims(tree.session, claim_ids, roots, near_ids - roots)
    valid = _fence(tree.session, outcomes, claims)
    tree.keep(nodes)
    tree.assume(plain if len(valid) == len(outcomes) else split(valid)[0])
    tree.load_with_ancestors([node.id for node in nodes])
    return valid


def split(outcomes: Sequence[Outcome]) -> tuple[list[Record], list[Record]]:
    """A plain success changes only columns that the claim owns, so its row is not read again."""
    plain: list[Record] = []
    others: list[Record] = []
    for outcome in outcomes:
        job, grows = outcome.job, outcome.continuation or outcome.additions
        is_plain = outcome.event is _RETURNED and not (outcome.marked or grows)
        (plain if is_plain and not job.flags & _NEEDS_LOCK else others).append(job)
    return plain, others


def _fence(
    session: Session, outcomes: Sequence[Outcome], claims: dict[str, set[str]]
) -> list[Outcome]:
    sizes = {claim_id: len(jobs) for claim_id, jobs in claims.items()}
    valid = []
    for outcome in outcomes:
        if (held := claims.get(outcome.claim_id)) and outcome.job.id in held:
            valid.append(outcome)
            if outcome.event is not _RUNNING:
                held.remove(outcome.job.id)
    for claim_id, held in claims.items():
        if len(held) < sizes[claim_id]:
            queries.shrink_claim(session, claim_id, held)
    return valid


def _succeed(flow: Flow, job: Record, outcome: Outcome) -> None:
    job.result = outcome.result
    if job.error_type:
        job.error, job.error_type = "", None
    if outcome.additions:
        grow.add(flow, job, outcome.additions)
    if outcome.continuation:
        grow.continue_with(flow, job, outcome.continuation)
    else:
        flow.end(job, SUCCEEDED, outcome.ended_at)


def _show(flow: Flow, job: Record, report: Report) -> None:
    """Store a report, and make its message the latest of each pipeline around the job."""
    is_news = report.message and report.message != read_report(job.report).message
    job.report = dump(report)
    node = job
    while node.role == STEP and (parent := flow.tree.parent(node)):
        node, old = parent, read_report(parent.report)
        message = report.message if is_news else old.message
        node.report = dump(replace(old, message=message, seen_at=report.seen_at))
