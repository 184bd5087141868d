"""Works off the consequences of a move, wave by wave, in the move's own transaction."""

from collections.abc import Iterator
from contextlib import contextmanager

from django_jobflow.db import Session
from django_jobflow.engine import callbacks, limits, tickets, undo, unique
from django_jobflow.engine.flow import Flow
from django_jobflow.engine.tree import Tree
from django_jobflow.rules import flags
from django_jobflow.rules.names import FINAL, SUCCEEDED
from django_jobflow.rules.record import Record


@contextmanager
def changing(session: Session) -> Iterator[Flow]:
    flow = Flow(Tree(session))
    yield flow
    settle(flow)
    tickets.announce(session, flow.tree.lanes)


def settle(flow: Flow) -> None:
    """Follow every move to its end, and write the nodes."""
    work_off(flow)
    flow.tree.flush()


def work_off(flow: Flow) -> None:
    while True:
        if flow.halted:
            nodes, flow.halted = flow.halted, []
            flow.skip_unstarted(nodes)
        elif flow.next_ids:
            ids, flow.next_ids = flow.next_ids, []
            flow.release(flow.tree.load(ids))
        elif flow.ended:  # First, so that an outer undo sees what an inner one has just undone.
            nodes, flow.ended = flow.ended, []
            _aftermath(flow, nodes)
        elif flow.complete:
            nodes, flow.complete = flow.complete, []
            for node in nodes:
                _complete(flow, node)
        elif flow.calling:
            nodes, flow.calling = list(flow.calling.values()), {}
            callbacks.release_due(flow, nodes)
        else:
            return


def _complete(flow: Flow, node: Record) -> None:
    if node.status in FINAL or node.pending:
        return
    if node.due_at is None and not node.halt:
        return  # A batch that allows failures has lost all its members, but must await its turn.
    if node.flags & flags.UNDOING:
        node.flags &= ~flags.UNDOING
    elif node.flags & flags.UNDOES and undo.begin(flow, node):
        return
    if not node.halt:
        node.started_at = node.started_at or flow.tree.now
    flow.end(node, node.halt or SUCCEEDED)


def _aftermath(flow: Flow, nodes: list[Record]) -> None:
    def having(flag: int) -> list[Record]:
        return [node for node in nodes if node.flags & flag]

    if jobs := having(flags.UNIQUE):
        unique.free(flow.tree.session, jobs)
    if jobs := having(flags.LIMITED):
        limits.free(flow.tree, jobs)
    undo.mark_undone(flow.tree, having(flags.CALLS_COMPENSATE))
    callbacks.add_failed_hooks(flow.tree, having(flags.HAS_FAILED))
    flow.calling.update({node.id: node for node in having(flags.HAS_CALLBACKS)})
