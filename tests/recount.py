"""Checks the engine's books against its rows. Call it while nothing else writes."""

from collections import Counter, defaultdict

from django_jobflow import db
from django_jobflow.models import Claim, Node, Slot, Ticket, UniqueKey
from django_jobflow.rules import flags
from django_jobflow.rules.counts import read_counts
from django_jobflow.rules.names import BATCH, CHAIN, FINAL, JOB, RUNNING, STEP, SUCCEEDED
from django_jobflow.rules.record import has_steps, read_report

COLUMNS = (
    *("id", "name", "kind", "role", "root_id", "parent_id", "next_id", "position", "depth"),
    *("status", "tries", "flags", "weight", "report", "pending", "counts", "due_at"),
)


def check_counters(finished=False):
    """With `finished`, also check that every node has ended and that nothing is still held."""
    rows = list(_all(Node).values_list(*COLUMNS, named=True))
    children = defaultdict(list)
    for row in rows:
        children[row.parent_id].append(row)
    orphans = children.keys() - {row.id for row in rows} - {None}
    assert not orphans, f"Rows name parents that are gone: {orphans}"
    totals = {}
    for row in sorted(rows, key=lambda row: -row.depth):
        below = children.get(row.id, [])
        _check_links(row, below)
        totals[row.id] = _check_counts(row, below, totals)
    _check_places(rows)
    if finished:
        unfinished = [row for row in rows if row.status not in FINAL]
        assert not unfinished, f"{len(unfinished)} nodes have not ended: {unfinished[:3]}"
        assert not _all(Claim).exists(), "A claim is left"
        assert not _all(UniqueKey).exists(), "A unique key is still held"
        assert not _all(Slot).filter(free_at=None).exists(), "A slot is still held"


def _all(model):
    return model.objects.using(db.alias()).all()


def _check_links(row, below):
    for child in below:
        assert (child.depth, child.root_id) == (row.depth + 1, row.root_id or row.id), child
        assert (child.role == STEP) == (child.position >= 0), child
    assert len({child.position for child in below}) == len(below), f"Shared positions under {row}"
    steps = sorted((child for child in below if child.role == STEP), key=lambda s: s.position)
    assert [step.position for step in steps] == list(range(len(steps))), row
    assert has_steps(row) or not steps, row
    if row.kind == CHAIN and steps:
        assert [step.next_id for step in steps] == [*(s.id for s in steps[1:]), None], row
    pending = sum(step.status not in FINAL for step in steps) + bool(row.flags & flags.UNDOING)
    assert row.pending == pending, f"{pending} steps have not ended under {row}"
    assert not (pending and row.status in FINAL), f"Ended before its steps: {row}"


def _check_counts(row, below, totals):
    total = Counter()
    for child in below:
        if child.role == STEP:
            total.update(totals[child.id])
            if child.kind not in (CHAIN, BATCH):
                total.update(_of_job(child))
        else:
            total["open_callbacks"] += totals[child.id]["open_callbacks"]
            total["open_callbacks"] += child.status not in FINAL
    if below or row.counts:
        stored = Counter(read_counts(row.counts)._asdict())
        assert stored == total, f"The rows add up to {+total}, but not the counts of {row}"
    return total


def _of_job(job):
    returned = job.status == SUCCEEDED or job.flags & flags.CONTINUED
    done = round(job.weight * (1 if returned else read_report(job.report).fraction or 0))
    return {
        job.status: 1,
        "tries": job.tries,
        "undone": int(bool(job.flags & flags.UNDONE)),
        "weight": job.weight,
        "weight_done": done,
        "weight_dropped": job.weight - done if job.status in FINAL else 0,
    }


def _check_places(rows):
    """A released job that has yet to return is in one lane or one claim. Nothing else is."""
    tickets = set(_all(Ticket).values_list("node_id", flat=True))
    places = Counter(map(db.key, tickets))
    places.update(db.key(job_id) for claim in _all(Claim) for job_id in claim.job_ids)
    for row in rows:
        is_live = row.kind == JOB and not has_steps(row) and row.status not in FINAL
        found = places.pop(db.key(row.id), 0)
        assert found == (is_live and row.due_at is not None), f"{found} tickets or claims: {row}"
        assert not (row.status == RUNNING and row.id in tickets), f"Runs with a ticket: {row}"
    assert not places, f"Tickets or claims name no row: {places}"
