"""The vocabulary of a tree. Plain constants, because the engine compares them for every job."""

from typing import Final

# Statuses
WAITING: Final = "waiting"
RUNNING: Final = "running"
SUCCEEDED: Final = "succeeded"
FAILED: Final = "failed"
CANCELLED: Final = "cancelled"
EXPIRED: Final = "expired"
SKIPPED: Final = "skipped"
STATUSES: Final = (WAITING, RUNNING, SUCCEEDED, FAILED, CANCELLED, EXPIRED, SKIPPED)
FINAL: Final = frozenset(STATUSES[2:])

# Kinds of node. A watch is work that runs outside the queue.
JOB: Final = "job"
CHAIN: Final = "chain"
BATCH: Final = "batch"
WATCH: Final = "watch"
KINDS: Final = (JOB, CHAIN, BATCH, WATCH)

# What a node is to its parent. A step of a batch is also called a member.
STEP: Final = "step"
THEN: Final = "then"
CATCH: Final = "catch"
FINALLY: Final = "finally"
UNDO: Final = "undo"

# Stop requests
ASK: Final = 1
FORCE: Final = 2

DEFAULT_QUEUE: Final = "default"
MAX_LOSSES: Final = 3
