"""Each of the checker's rules fails when the evidence breaks it."""

from collections import Counter

import pytest

from tests.chaos.checker import Row, Story, check
from tests.chaos.ledger import RETURNED, Try
from tests.chaos.shapes import Shape


class Evidence:
    """Of a tree that ran well."""

    def __init__(self):
        limited = [Shape(f"limited{n}", "limited") for n in range(3)]
        steps = [Shape("write", "atomic"), Shape("pay", "once"), Shape("batch", "batch", limited)]
        callbacks = {"then": Shape("then", "atomic"), "catch": Shape("catch", "atomic")}
        self.shape = Shape("root", "chain", steps, callbacks)
        self.rows = [Row(shape.label, "succeeded", 1, 2) for shape in self.shape.walk()]
        self.change("catch", status="skipped")
        self.effects, self.tries = Counter(["write", "then"]), {}
        for turn, job in enumerate([*self.shape.jobs(), callbacks["then"]]):
            self.ran(job.label, 10 * turn, 10 * turn + 5)

    def change(self, label, **values):
        self.rows = [row._replace(**values) if row.label == label else row for row in self.rows]

    def ran(self, label, start, end):
        self.tries[label] = [Try("token", 1, start, end, RETURNED)]

    def broken_rules(self):
        found = check([Story(self.shape, [self.rows])], self.tries, self.effects)
        return {violation.partition(":")[0] for violation in found}


def test_a_tree_that_ran_well_breaks_no_rule():
    assert Evidence().broken_rules() == set()


@pytest.mark.parametrize(
    ("rule", "spoil"),
    [
        ("unfinished", lambda e: e.change("batch", status="running")),
        ("extra", lambda e: e.rows.append(e.rows[-1])),
        ("lost", lambda e: e.rows.pop(2)),
        ("ending", lambda e: e.tries.pop("pay")),
        ("ending", lambda e: e.change("pay", result="the token of no try")),
        ("ending", lambda e: e.change("pay", status="cancelled")),
        ("ending", lambda e: e.change("then", status="failed", error_type="OperationalError")),
        ("ending", lambda e: e.change("then", status="failed", error_type="WorkerLost", losses=2)),
        ("order", lambda e: e.ran("pay", 4, 6)),
        ("order", lambda e: e.ran("then", 44, 50)),
        ("callback", lambda e: e.change("then", status="skipped")),
        ("callback", lambda e: e.change("catch", status="succeeded")),
        ("atomic", lambda e: e.effects.update(["then"])),
        ("atomic", lambda e: e.effects.pop("write")),
        ("at most once", lambda e: e.tries["pay"].append(Try("again", 1, 16))),
        ("limit", lambda e: [e.ran(f"limited{n}", 20 + n, 25) for n in range(3)]),
    ],
)
def test_spoiled_evidence_breaks_its_rule(rule, spoil):
    evidence = Evidence()
    spoil(evidence)
    assert rule in evidence.broken_rules()


def test_a_retry_must_not_run_a_succeeded_job_again():
    copies = [[Row("job", "succeeded", 1, 2)], [Row("job", "succeeded", 3, 4)]]
    tries = {"job": [Try("token", 1, 1, 2, RETURNED)]}
    [violation] = check([Story(Shape("job", "plain"), copies)], tries, Counter())
    assert violation.startswith("repeat")
