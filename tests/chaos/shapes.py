"""Random trees as plain data: what is dispatched, and what the checker expects to find."""

from dataclasses import dataclass, field
from itertools import pairwise

CONCURRENCY = 2  # of the limited jobs, all together
_JOBS = {  # each kind, and its share in a thousand
    "plain": 760,
    "valued": 120,
    "atomic": 40,
    "once": 25,
    "limited": 20,
    "slow": 8,
    "flaky": 6,
    "snoozing": 4,
    "failing": 3,
    "continuing": 7,
    "adding": 7,
}
_SIZES = (1, 3, 10, 30, 30, 100, 100, 300, 1000)


@dataclass
class Shape:
    label: str  # starts with the label of its root and a dot
    kind: str  # "chain", "batch" or a kind of job
    steps: list[Shape] = field(default_factory=list)
    callbacks: dict[str, Shape] = field(default_factory=dict)  # by builder method
    allows_failures: bool = False
    is_added: bool = False  # by the step before it, as that runs
    queue: str | None = None
    priority: int = 0
    delay: float = 0

    @property
    def is_job(self):
        return self.kind not in ("chain", "batch")

    def walk(self, callbacks=True):
        yield self
        for child in (*self.steps, *(self.callbacks.values() if callbacks else ())):
            yield from child.walk(callbacks)

    def jobs(self):
        """Those that must succeed in the end, which callbacks need not."""
        return [shape for shape in self.walk(callbacks=False) if shape.is_job]


def continuation(label):
    return Shape(f"{label}.c", "batch", [Shape(f"{label}.c.{n}", "valued") for n in range(2)])


def addition(label):
    return Shape(f"{label}.a", "atomic", is_added=True)


def forest(random, jobs):
    """Trees with at least `jobs` jobs in all."""
    trees, left = [], jobs
    while left > 0:
        size = min(random.choice(_SIZES), left, max(1, jobs // 10))
        tree = _tree(random, str(len(trees)), size)
        tree.queue, tree.priority = random.choice(("default", "other")), random.choice((0, 0, 1))
        trees.append(tree)
        left -= len(tree.jobs())
    return trees


def _tree(random, label, size):
    shape = _job(random, label) if size == 1 else _pipeline(random, label, size)
    for method in "then", "catch", "finally_":
        if random.random() < (0.003 if size == 1 else 0.2):
            shape.callbacks[method] = _callback(random, f"{label}.{method}")
    if random.random() < 0.003:
        shape.delay = random.uniform(0, 0.5)
    return shape


def _job(random, label):
    [kind] = random.choices(list(_JOBS), list(_JOBS.values()))
    if kind == "adding" and "." not in label:
        kind = "plain"  # A root has nothing to add to.
    return Shape(label, kind, [continuation(label)] if kind == "continuing" else [])


def _pipeline(random, label, size):
    shape = Shape(label, random.choice(("chain", "batch")))
    shape.allows_failures = shape.kind == "batch" and random.random() < 0.3
    is_flat = size <= 4 or (shape.kind == "batch" and random.random() < 0.6)
    cuts = (
        range(1, size) if is_flat else sorted(random.choices(range(size), k=random.randint(1, 4)))
    )
    for position, (start, end) in enumerate(pairwise([0, *cuts, size])):
        step_label = f"{label}.{position}"
        if start == end:
            shape.steps.append(Shape(step_label, random.choice(("chain", "batch"))))
            continue
        shape.steps.append(step := _tree(random, step_label, end - start))
        if step.kind == "adding":
            shape.steps.append(addition(step_label))
    return shape


def _callback(random, label):
    """Each holds an atomic job, whose writes count the times that it was released."""
    if random.random() < 0.8:
        return Shape(label, "atomic")
    steps = [Shape(f"{label}.0", "plain"), Shape(f"{label}.1", "atomic")]
    return Shape(label, random.choice(("chain", "batch")), steps)
