"""A node as the engine holds it, and the JSON documents that its columns hold."""

from typing import Any, Protocol

import msgspec

from django_jobflow.rules import flags
from django_jobflow.rules.names import BATCH, CHAIN, DEFAULT_QUEUE, JOB, STEP, WAITING

SECOND = 1_000_000  # The engine counts time in microseconds since the epoch.
WEIGHT_UNIT = 1000  # Weights are whole thousandths, so that their sums never drift.


class Record(msgspec.Struct, array_like=True, gc=False):
    """One row of the node table. The field order is the order of the engine's SELECT."""

    id: str
    kind: str = JOB
    role: str = STEP
    name: str = ""
    root_id: str | None = None
    parent_id: str | None = None
    next_id: str | None = None
    position: int = 0
    depth: int = 0
    queue: str = DEFAULT_QUEUE
    priority: int = 0
    weight: int = WEIGHT_UNIT
    flags: int = 0
    spec: str | None = None
    status: str = WAITING
    tries: int = 0
    failed_tries: int = 0
    losses: int = 0
    stop: int = 0
    halt: str | None = None
    pending: int = 0
    counts: str | None = None
    report: str | None = None
    cause_id: str | None = None
    error_type: str | None = None
    due_at: int | None = None
    started_at: int | None = None
    finished_at: int | None = None
    failed_at: int | None = None
    # The engine writes the rest without reading it, so None means "as it is stored".
    args: str | None = None
    result: str | None = None
    error: str | None = None
    worker: str | None = None
    owner_key: str | None = None
    created_at: int | None = None


LOADED = Record.__struct_fields__[: Record.__struct_fields__.index("args")]
WRITE_ONLY = frozenset(Record.__struct_fields__) - set(LOADED)


class Shaped(Protocol):
    """A record, or a model instance of the same row."""

    @property
    def kind(self) -> str: ...

    @property
    def flags(self) -> int: ...


def has_steps(node: Shaped) -> bool:
    return node.kind in (CHAIN, BATCH) or bool(node.flags & flags.CONTINUED)


class Gate(msgspec.Struct, frozen=True, array_like=True):
    """A limit: `size` jobs at once or, with a period, `size` starts in that many seconds."""

    key: str
    size: int
    period: float | None = None


class Spec(msgspec.Struct, frozen=True, omit_defaults=True):
    """What few nodes have. One column holds it all, and is NULL for most."""

    delay: float | None = None
    run_at: float | None = None
    expires_after: float | None = None
    expires_at: int | None = None
    options: dict[str, Any] | None = None
    gates: tuple[Gate, ...] = ()
    unique_key: str | None = None
    context: dict[str, Any] | None = None
    scheduled_for: int | None = None
    added_by: tuple[str, ...] = ()
    target: str | None = None
    epoch: int = 0
    unknown_since: int | None = None


class Report(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a job last said about itself."""

    done: int | float | None = None
    total: int | float | None = None
    message: str = ""
    meta: dict[str, Any] = {}
    seen_at: int | None = None

    @property
    def fraction(self) -> float | None:
        if self.done is None or not self.total:
            return None
        return min(1.0, max(0.0, self.done / self.total))


class Error(msgspec.Struct, frozen=True, omit_defaults=True):
    type: str
    message: str
    traceback: str = ""
    public: bool = False  # The job raised Fail, so end users may read the message.
    path: str = ""  # of the exception's class


_NO_SPEC = Spec()
_NO_REPORT = Report()
_specs = msgspec.json.Decoder(Spec)
_reports = msgspec.json.Decoder(Report)


def dump(document: object) -> str:
    return msgspec.json.encode(document).decode()


def dump_spec(spec: Spec) -> str | None:
    return None if spec == _NO_SPEC else dump(spec)


def read_spec(text: str | None) -> Spec:
    return _specs.decode(text) if text else _NO_SPEC


def change_spec(node: Record, **changes: Any) -> None:
    node.spec = dump_spec(msgspec.structs.replace(read_spec(node.spec), **changes))


def read_report(text: str | None) -> Report:
    return _reports.decode(text) if text else _NO_REPORT


def read_error(text: str | None) -> Error | None:
    return msgspec.json.decode(text, type=Error) if text else None
