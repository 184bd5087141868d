"""To explore further: JOBFLOW_SEEDS=1000-2000 pytest tests/model"""

import os

import pytest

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
