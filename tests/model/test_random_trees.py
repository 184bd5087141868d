"""To explore further: JOBFLOW_SEEDS=1000-2000 pytest tests/model"""

import os

import pytest
from django.db import connection
from django.db.transaction import atomic, set_rollback

from django_jobflow.db import queries
from django_jobflow.engine import draft, tree
from tests.model.simulation import Simulation

FIRST, LAST = map(int, os.environ.get("JOBFLOW_SEEDS", "0-59").split("-"))


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
def test_a_random_tree_follows_the_model(db, monkeypatch, seed):
    if page := (None, 1, None, 2)[seed % 4]:  # Small trees then take the paths of huge ones.
        monkeypatch.setattr(queries, "PAGE", page)
        monkeypatch.setattr(queries.pages, "__defaults__", (page,))
        monkeypatch.setattr(tree, "PAGE", page)
        monkeypatch.setattr(draft, "_CHUNK", page)
    Simulation(seed).play(steps=80)


@pytest.mark.skipif(connection.vendor != "postgresql", reason="needs PostgreSQL")
@pytest.mark.parametrize("first", range(FIRST, LAST + 1, 20))
def test_random_chains_follow_the_model_through_the_shortcut(db, first):
    taken = 0
    for seed in range(first, first + 8):
        with atomic():
            simulation = Simulation(seed, in_line=True)
            simulation.play(steps=80)
            set_rollback(True)
        taken += simulation.shortcuts
    assert taken
