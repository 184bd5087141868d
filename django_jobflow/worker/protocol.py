"""How a job process and its clerk talk: messages on a pipe, and stamps in shared memory.

A job's start and plain success cost one store each. The clerk can read them while the job holds
the GIL, and after it has killed its process.
"""

from typing import Any, Final

import msgspec

from django_jobflow.rules.outcome import Outcome
from django_jobflow.rules.record import Record, Report
from django_jobflow.worker.config import MAX_GROUP

# A slot is one thread. Its stamps are this header, then a start and an end for each job.
DEADLINE: Final = 0  # of the running job's timeout
STOP: Final = 1  # the number, from 1, of a job that is asked to stop
COMMITTED: Final = 2  # the number of an atomic job that has recorded itself
HEADER: Final = 3
DECIDING: Final = -1  # a start stamp, while the slot checks that it is not too late to start


def group_limit(threads: int) -> int:
    return max(16, MAX_GROUP // threads)


def stamps_size(threads: int) -> int:
    return threads * (HEADER + 2 * group_limit(threads))


def slot_stamps(shared: Any, threads: int) -> list[memoryview]:
    stamps, size = memoryview(shared).cast("B").cast("q"), stamps_size(threads) // threads
    return [stamps[slot * size : (slot + 1) * size] for slot in range(threads)]


class Assignment(msgspec.Struct, array_like=True):
    slot: int
    claim_id: str
    jobs: list[Record]
    start_by: int
    clock_offset: int


class Ready(msgspec.Struct, array_like=True, tag=0):
    pass


class Ended(msgspec.Struct, array_like=True, tag=1):
    """A job has ended with more to say than a stamp can."""

    slot: int
    index: int
    at: int
    outcome: Outcome


class Reported(msgspec.Struct, array_like=True, tag=2):
    slot: int
    job_id: str
    report: Report


class Idle(msgspec.Struct, array_like=True, tag=3):
    slot: int


Message = Ready | Ended | Reported | Idle
encode = msgspec.msgpack.encode
decode_assignment = msgspec.msgpack.Decoder(Assignment).decode
decode_message = msgspec.msgpack.Decoder(Message).decode
