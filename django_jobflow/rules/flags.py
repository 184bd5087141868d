"""The bits of a node's `flags`. The values are stored, so they never change."""

from typing import Final

# Set at dispatch
NOT_CANCELLABLE: Final = 1 << 0
ALLOWS_FAILURES: Final = 1 << 1
UNDOES: Final = 1 << 2  # undo_on_failure()
SYNC: Final = 1 << 3  # run by dispatch_sync(), never by a worker
UNIQUE: Final = 1 << 4
LIMITED: Final = 1 << 5  # has a concurrency or rate limit
AT_MOST_ONCE: Final = 1 << 6
BULKY: Final = 1 << 7  # its arguments are too large to load with a group
HAS_CALLBACKS: Final = 1 << 8  # has children that are not steps
HAS_FINALLY: Final = 1 << 9
HAS_FAILED: Final = 1 << 10  # its class overrides failed()
HAS_COMPENSATE: Final = 1 << 11
CALLS_FAILED: Final = 1 << 12  # runs failed() of the job in `spec.target`
CALLS_COMPENSATE: Final = 1 << 13
TASK: Final = 1 << 20  # its name is the path of a django.tasks task

# Set as it runs
CONTINUED: Final = 1 << 14  # a job that returned work, which is now its one step
GROWN: Final = 1 << 15  # holds steps that a job added or returned
ALONE: Final = 1 << 16  # was in a process that died, so it gets a process to itself
UNCERTAIN: Final = 1 << 17  # a try was cut short, so its effects are unknown
UNDOING: Final = 1 << 18
UNDONE: Final = 1 << 19

START_FIRST: Final = AT_MOST_ONCE | ALONE  # its start is committed before it runs
