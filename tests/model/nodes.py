"""The model's tree. It has no counters and no database, and takes nothing from the engine."""

from dataclasses import dataclass, field

BAD = ("failed", "expired")
FINAL = ("succeeded", "cancelled", "skipped", *BAD)
FIRES_ON = {
    "then": ("succeeded",),
    "catch": BAD,
    "finally": ("succeeded", "cancelled", *BAD),
    "undo": ("failed", "cancelled"),
}


@dataclass(eq=False, repr=False)
class Node:
    label: str
    kind: str = "job"
    role: str = "step"
    parent: Node | None = None
    steps: list = field(default_factory=list)
    callbacks: list = field(default_factory=list)
    id: str | None = None  # the engine's, once the two trees have been compared
    # As it was written
    lenient: bool = False
    undoes: bool = False
    method: str = "handle"
    target: Node | None = None  # the job whose failed() or compensate() this one calls
    hooks: tuple = ()
    max_retries: int = 0
    at_most_once: bool = False
    added_by: tuple = ()
    # As it runs
    status: str = "waiting"
    released: bool = False
    claimed: bool = False
    stop: bool = False
    halt: str | None = None
    swept: bool = False  # Since the halt, the steps that had not started have been skipped.
    cause: Node | None = None
    tries: int = 0
    failed_tries: int = 0
    losses: int = 0
    uncertain: bool = False
    undone: bool = False

    def __repr__(self):
        return f"<{self.role} {self.kind} {self.label} {self.method} {self.status}>"

    @property
    def ended(self):
        return self.status in FINAL

    @property
    def is_leaf(self):
        return self.kind == "job" and not self.steps

    @property
    def is_ready(self):
        return self.is_leaf and self.released and not self.ended and not self.claimed

    @property
    def holder(self):
        """The node that this is a step of."""
        return self.parent if self.role == "step" else None

    @property
    def undo(self):
        return next((callback for callback in self.callbacks if callback.role == "undo"), None)

    @property
    def result(self):
        if self.status != "succeeded":
            return None
        if self.kind == "batch":
            return [step.result for step in self.steps]
        if self.steps:
            return self.steps[-1].result
        return self.label if self.kind == "job" and self.method == "handle" else None

    @property
    def previous(self):
        if not self.holder:
            return self.parent and self.parent.result
        place = self.parent.steps.index(self)
        if self.parent.kind == "chain" and place:
            return self.parent.steps[place - 1].result
        return self.parent.previous

    def adopt(self, children, role="step"):
        for child in children:
            child.parent, child.role = self, role
        return children

    def below(self):
        """Itself and its steps, to any depth."""
        yield self
        for step in self.steps:
            yield from step.below()

    def above(self):
        """Itself and the nodes that it is a step of, from the inside out."""
        yield self
        if self.holder:
            yield from self.holder.above()

    def everything(self):
        yield self
        for child in (*self.steps, *self.callbacks):
            yield from child.everything()
