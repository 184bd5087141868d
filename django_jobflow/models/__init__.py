"""The tables. Read them freely; only the engine writes to them."""

from django_jobflow.models.history import Attempt, Checkpoint, Tally
from django_jobflow.models.limits import Lock, Slot, UniqueKey
from django_jobflow.models.node import Batch, Chain, Job, Node, Pipeline, Watch
from django_jobflow.models.queue import Claim, PausedQueue, Ticket, Worker
from django_jobflow.models.schedule import Schedule

__all__ = [
    "Attempt",
    "Batch",
    "Chain",
    "Checkpoint",
    "Claim",
    "Job",
    "Lock",
    "Node",
    "PausedQueue",
    "Pipeline",
    "Schedule",
    "Slot",
    "Tally",
    "Ticket",
    "UniqueKey",
    "Watch",
    "Worker",
]
