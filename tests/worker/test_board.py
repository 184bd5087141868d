"""How many jobs a clerk takes from a queue at once."""

import pytest

from django_jobflow.rules.record import SECOND
from django_jobflow.worker import board as module
from django_jobflow.worker.board import Board

LANE = "q:default"


@pytest.mark.parametrize(("turns", "size"), [([True], 256), ([False], 1), ([True, False], 1)])
def test_a_queue_keeps_its_pace_over_a_pause_only_while_it_has_a_backlog(turns, size, monkeypatch):
    board = Board(())
    for more in turns:
        board.offer([LANE])
        board.served(*board.choose(("q:",), ()), more)
    board.learn(LANE, 16, 0.00001)
    assert board.group_size(LANE) == 256
    later = module.ticks() + SECOND
    monkeypatch.setattr(module, "ticks", lambda: later)
    assert board.group_size(LANE) == size
