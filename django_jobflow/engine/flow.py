"""The moves between statuses. Each move lists its consequences, and `settle` works them off."""

from collections.abc import Sequence

from django_jobflow.db.queries import FIRST_STEP, STEPS
from django_jobflow.engine.tree import Tree
from django_jobflow.rules import flags
from django_jobflow.rules.endings import halt_after
from django_jobflow.rules.lanes import due_time, ticket_for
from django_jobflow.rules.names import (
    BATCH,
    FINAL,
    FINALLY,
    JOB,
    RUNNING,
    SKIPPED,
    STEP,
    SUCCEEDED,
    UNDO,
    WAITING,
)
from django_jobflow.rules.record import Record, has_steps

_AFTERMATH = (
    flags.HAS_CALLBACKS | flags.HAS_FAILED | flags.UNIQUE | flags.LIMITED | flags.CALLS_COMPENSATE
)


class Flow:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.halted: list[Record] = []  # whose unstarted steps are to be skipped
        self.next_ids: list[str] = []  # steps whose turn has come
        self.complete: list[Record] = []  # whose steps have all ended
        self.ended: list[Record] = []  # that hold callbacks, keys or slots
        self.calling: dict[str, Record] = {}  # whose callbacks may be due

    def begin(self, node: Record, at: int) -> None:
        """Count a start. The pipelines around it are running from then on."""
        node.status, node.started_at = RUNNING, at
        node.tries += 1
        while node.parent_id and node.role == STEP:
            node = self.tree.nodes[node.parent_id]
            if node.status != WAITING:
                break
            node.status, node.started_at = RUNNING, node.started_at or at

    def end(self, node: Record, status: str, at: int | None = None) -> None:
        """The one way to a final status."""
        node.status, node.finished_at = status, at or self.tree.now
        if node.flags & _AFTERMATH:
            self.ended.append(node)
        if not node.parent_id:
            return
        parent = self.tree.nodes[node.parent_id]
        if node.role == STEP:
            if status == SUCCEEDED:
                if node.next_id:
                    self.next_ids.append(node.next_id)
            elif halt := halt_after(parent, status):
                self.halt(parent, halt, node.cause_id or node.id)
        elif node.role != UNDO or not parent.flags & flags.UNDOING:
            if node.role != FINALLY and parent.flags & flags.HAS_FINALLY:
                self.calling[parent.id] = parent
            return
        parent.pending -= 1
        if not parent.pending:
            self.complete.append(parent)

    def halt(self, pipeline: Record, status: str, cause_id: str | None = None) -> None:
        pipeline.halt, pipeline.cause_id = status, cause_id
        if pipeline.pending:
            self.halted.append(pipeline)

    def release(self, nodes: Sequence[Record]) -> None:
        """Let nodes start: queue the jobs, and release the first steps of the pipelines."""
        level = self._release_page(nodes)
        while level:
            batches = [node for node in level if node.kind == BATCH]
            chains = [node for node in level if node.kind != BATCH]
            level = []
            for parents, which in (batches, STEPS), (chains, FIRST_STEP):
                for page in self.tree.children(parents, which):
                    level += self._release_page(page)

    def _release_page(self, nodes: Sequence[Record]) -> list[Record]:
        tree = self.tree
        pipelines: list[Record] = []
        for node in nodes:
            parent = tree.parent(node) if node.role == STEP else None
            if node.status == SUCCEEDED and node.next_id:  # A resumed chain steps over it.
                self.next_ids.append(node.next_id)
            if node.status != WAITING or node.due_at is not None or (parent and parent.halt):
                continue
            node.due_at = due_time(node, max(tree.now, (parent and parent.due_at) or 0))
            if not has_steps(node):
                tree.enqueue(ticket_for(node, tree.now))
            elif node.pending:
                pipelines.append(node)
            else:
                self.complete.append(node)
        return pipelines

    def stop(self, nodes: Sequence[Record], status: str, request: int = 0) -> None:
        """End with `status` what has not started under `nodes`. Pass `request` to the rest."""
        self.tree.descend(nodes, STEPS, lambda page: self._stop_page(page, status, request))

    def _stop_page(self, nodes: Sequence[Record], status: str, request: int) -> list[Record]:
        withdrawn = self.tree.withdraw(_queued(nodes))
        pipelines: list[Record] = []
        for node in nodes:
            if node.status in FINAL:
                continue
            if has_steps(node):
                node.halt = node.halt or status
                node.stop = max(node.stop, request)
                (pipelines if node.pending else self.complete).append(node)
            elif node.status == WAITING and (node.due_at is None or node.id in withdrawn):
                self.end(node, status)
            else:
                node.stop = max(node.stop, request)
        return pipelines

    def skip_unstarted(self, halted: Sequence[Record]) -> None:
        for page in self.tree.children([node for node in halted if node.pending], STEPS):
            waiting = [node for node in page if node.status == WAITING]
            busy = self._claimed_under([n for n in waiting if has_steps(n) and n.due_at])
            self.stop([node for node in waiting if node.id not in busy], SKIPPED)

    def _claimed_under(self, pipelines: list[Record]) -> set[str]:
        """Those that hold a claimed job. They count as started, though no row says so yet."""
        tops = {node.id: node.id for node in pipelines}
        busy: set[str] = set()

        def visit(page: Sequence[Record]) -> list[Record]:
            claimed = set(queued := _queued(page)) - self.tree.unclaimed(queued)
            busy.update(tops[node.parent_id or ""] for node in page if node.id in claimed)
            inner = [node for node in page if node.due_at and node.pending]
            tops.update({n.id: tops[n.parent_id or ""] for n in inner if n.id not in tops})
            return inner

        self.tree.descend(pipelines, STEPS, visit)
        return busy


def _queued(nodes: Sequence[Record]) -> list[str]:
    """The jobs that have a ticket, unless a worker has just claimed them."""
    return [
        node.id
        for node in nodes
        if node.status == WAITING and node.due_at and node.kind == JOB and not has_steps(node)
    ]
