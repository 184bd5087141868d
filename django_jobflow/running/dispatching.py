"""The public ways to start work."""

from collections.abc import Iterable
from typing import Any
from uuid import UUID

import msgspec

from django_jobflow import db
from django_jobflow.definition.work import Work
from django_jobflow.engine import dispatch as engine
from django_jobflow.engine.owners import key_of
from django_jobflow.errors import DefinitionError, DispatchError, JobExpired
from django_jobflow.rules import lanes
from django_jobflow.rules.names import EXPIRED, FAILED
from django_jobflow.running.inline import inline
from django_jobflow.watching.run import Run, watch


def dispatch(work: Work, owner: Any, id: UUID | str | None, cancellable: bool) -> Run:
    return Run(engine.dispatch(work, key_of(owner), _chosen(id), cancellable))


def dispatch_many(jobs: Iterable[Work], owner: Any = None) -> list[UUID]:
    """Dispatch unrelated jobs or pipelines in bulk, all or none. Return their ids, in order."""
    if isinstance(jobs, str) or not isinstance(jobs, Iterable):
        raise DefinitionError(f"dispatch_many() needs an iterable of jobs, not {jobs!r:.120}.")
    return msgspec.convert(engine.dispatch_many(jobs, key_of(owner)), list[UUID])


def dispatch_sync(work: Work, owner: Any, id: UUID | str | None) -> Run:
    root_id, owner_key = _chosen(id) or db.new_key(), key_of(owner)
    if id is not None:
        engine.refuse_used_id(root_id)
    with inline(root_id) as here:
        engine.dispatch(work, owner_key, root_id, sync=True)
        while here.run_next(lanes.SYNC + root_id):
            pass
    run = watch(root_id)
    if run.status in (FAILED, EXPIRED):
        error = run.error
        assert error
        if error.type == JobExpired.__name__:
            raise JobExpired(error.message)
        raise here.raised.get(db.key(run.node.cause_id or run.id), error)
    return run


def _chosen(id: UUID | str | None) -> str | None:
    if id is None:
        return None
    try:
        return db.key(str(id).strip())
    except ValueError:
        raise DispatchError(f"id must be a UUID, not {id!r:.60}.") from None
