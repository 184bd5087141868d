"""A worker's row, whose heartbeat keeps its claims alive."""

import os
import socket
from collections.abc import Collection
from typing import Any

from django_jobflow import db
from django_jobflow.conf import conf
from django_jobflow.db import Session
from django_jobflow.db.session import WORKER
from django_jobflow.models import Claim, Node, Worker
from django_jobflow.rules.columns import Columns

_DEFAULTS = {field.name: field.default for field in Worker._meta.fields if field.has_default()}


class Presence:
    def __init__(self, **details: Any) -> None:
        self.id = db.new_key()
        self.label = f"{socket.gethostname()[:90]}:{os.getpid()}"
        self._row = {
            **_DEFAULTS,
            "id": self.id,
            "host": socket.gethostname()[:255],
            "pid": os.getpid(),
            "lease": conf().LEASE,
            "started_at": db.now(),
            **details,
        }

    def join(self, session: Session) -> None:
        session.insert(WORKER, Columns(1, {**self._row, "beat_at": db.now()}, {}))

    def beat(self, session: Session) -> None:
        """Renew the lease, or rejoin after being given up for dead."""
        if not session.objects(Worker).filter(pk=self.id).update(beat_at=db.now()):
            self.join(session)

    def leave(self, session: Session) -> None:
        session.delete(WORKER, "id", [self.id])


def check(claims: Collection[str], job_ids: Collection[str]) -> tuple[set[str], dict[str, int]]:
    """Which of the claims still stand, and which of the jobs are asked to stop, and how."""
    session = db.session()
    standing = session.objects(Claim).filter(pk__in=claims).values_list("pk", flat=True)
    asked = session.objects(Node).filter(pk__in=job_ids, stop__gt=0).values_list("pk", "stop")
    return set(map(db.key, standing)), {db.key(job_id): stop for job_id, stop in asked}
