"""The site and its operator: dispatches trees, cancels some, and retries until all succeed."""

import json
from collections import Counter
from queue import SimpleQueue
from uuid import uuid4

from django.db import InterfaceError, OperationalError, connection

from django_jobflow import DispatchError, InvalidAction, watch
from django_jobflow.models import Node
from django_jobflow.rules.counts import read_counts
from django_jobflow.rules.names import FINAL, JOB, SUCCEEDED
from tests.chaos.checker import Row, Story
from tests.chaos.jobs import build

_CANCELLED = 0.15  # of the dispatches and retries
_COLUMNS = ("id", "kind", "name", "args", *Row._fields[1:])


class Client:
    def __init__(self, random, trees):
        self.random = random
        self.stories = {}  # by the root's id
        self.actions = Counter()
        self.urgent = SimpleQueue()  # trees from other threads, which are never cancelled
        self._unsent = [(uuid4(), tree, True) for tree in reversed(trees)]
        self._sent = 0  # jobs
        self._open = set()  # the ids of trees that have yet to succeed
        self._doomed = []

    @property
    def is_done(self):
        return not (self._unsent or self._open) and self.urgent.empty()

    def turn(self, up_to):
        """Dispatch `up_to` jobs in all. An action that raises may yet have been committed."""
        try:
            self._dispatch(up_to)
            self._cancel()
            self._review()
        except OperationalError, InterfaceError:
            connection.close()

    def copy_all(self):
        by_root = {story.shape.label: [] for story in self.stories.values()}
        for node in Node.objects.values_list(*_COLUMNS, named=True).iterator():
            row = _row(node)
            by_root[row.label.partition(".")[0]].append(row)
        for story in self.stories.values():
            story.copies.append(by_root[story.shape.label])

    def _dispatch(self, up_to):
        while not self.urgent.empty():
            self._unsent.append((uuid4(), self.urgent.get(), False))
        while self._unsent:
            run_id, tree, may_cancel = self._unsent[-1]
            if may_cancel and self._sent >= up_to:
                return
            is_repeat = run_id in self.stories
            self.stories[run_id] = Story(tree)
            try:
                build(tree).dispatch(id=run_id)
            except DispatchError:
                if not is_repeat:
                    raise
            self._unsent.pop()
            self._open.add(run_id)
            if may_cancel:
                self._sent += len(tree.jobs())
                self._perhaps_doom(run_id)

    def _perhaps_doom(self, run_id):
        if self.random.random() < _CANCELLED:
            self._doomed.append(run_id)

    def _cancel(self):
        """Cancel a doomed tree or a part of it, most often while it runs."""
        self._doomed = [run_id for run_id in self._doomed if run_id in self._open]
        started = Node.objects.filter(pk__in=self._doomed, started_at__isnull=False)
        started = set(started.values_list("pk", flat=True))
        for run_id in self._doomed[:]:
            if self.random.random() > (0.5 if run_id in started else 0.01):
                continue
            self.stories[run_id].was_cancelled = True
            self._doomed.remove(run_id)
            force = self.random.random() < 0.3
            watch(self._pick(run_id, lambda node: node.status not in FINAL)).cancel(force=force)
            self.actions["forced cancel" if force else "cancel"] += 1

    def _review(self):
        for root in Node.objects.filter(pk__in=list(self._open), status__in=FINAL):
            counts = read_counts(root.counts)
            if counts.open_callbacks:
                continue
            if root.status == SUCCEEDED and counts.succeeded == counts.jobs:
                self._open.remove(root.id)
                continue
            self.stories[root.id].copies.append([_row(node) for node in _nodes(root.id)])
            try:
                watch(self._pick(root.id, lambda node: node.status != SUCCEEDED)).retry()
            except InvalidAction:  # Not every inner node can be retried alone.
                watch(root.id).retry()
            self.actions["retry"] += 1
            self._perhaps_doom(root.id)

    def _pick(self, root_id, suits):
        """The root or, one time in three, a step under it."""
        if self.random.random() < 2 / 3:
            return root_id
        steps = [node.id for node in _nodes(root_id, position__gte=0) if suits(node)]
        return self.random.choice(steps or [root_id])


def _nodes(root_id, **filters):
    rows = Node.objects.values_list(*_COLUMNS, named=True)
    level = list(rows.filter(pk=root_id))
    while level:
        yield from level
        level = list(rows.filter(parent_id__in=[node.id for node in level], **filters))


def _row(node):
    label = json.loads(node.args)["label"] if node.kind == JOB else node.name
    row = Row(label, *node[-len(Row._fields) + 1 :])
    return row._replace(result=json.loads(row.result or "null"))
