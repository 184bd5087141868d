"""What follows from a change: `settle` applies every rule to every node until none applies."""

from itertools import pairwise

from tests.model.nodes import BAD, FIRES_ON, Node


def settle(root):
    def state():
        return [(node, node.status, node.released, node.halt) for node in root.everything()]

    before = None
    while before != (before := state()):
        for node in list(root.everything()):
            if node.ended:
                _call_back(node)
            elif not node.is_leaf:
                _advance(node)


def end(node, status):
    node.status, parent = status, node.holder
    if parent and not parent.lenient and not parent.halt and status in (*BAD, "cancelled"):
        parent.halt = "cancelled" if status == "cancelled" else "failed"
        parent.cause = node.cause or node
    if status in BAD and "failed" in node.hooks:
        node.callbacks[:0] = node.adopt([_hook(node, "failed")], "catch")
    if status == "succeeded" and node.method == "compensate":
        node.target.undone = True


def stop(top, status):
    """End what has not started. A cancel also asks the rest to stop."""
    if top.ended:
        return
    if not top.is_leaf:
        top.halt = top.halt or status
        top.swept = True
        for step in top.steps:
            stop(step, status)
    elif not top.claimed:
        end(top, status)
    elif status == "cancelled":
        top.stop = True


def _advance(node):
    if node.halt:
        if not node.swept:
            node.swept = True
            for step in node.steps:
                if step.status == "waiting" and not any(n.claimed for n in step.below()):
                    stop(step, "skipped")
    elif not node.released:
        return
    else:
        for step in node.steps if node.kind == "batch" else node.steps[:1]:
            step.released = True
        for step, following in pairwise(node.steps):
            following.released |= step.released and step.status == "succeeded"
    if not all(step.ended for step in node.steps):
        return
    wants_undo = node.undoes and node.halt in FIRES_ON["undo"] and not node.undo
    if wants_undo and (undo := _undo_of(node)):
        node.callbacks[:0] = node.adopt([undo], "undo")
        undo.released = True
    if not node.undo or node.undo.ended:
        end(node, node.halt or "succeeded")


def _call_back(node):
    others_ended = all(c.ended for c in node.callbacks if c.role in ("then", "catch"))
    for callback in node.callbacks:
        if node.status not in FIRES_ON[callback.role]:
            stop(callback, "skipped")
        elif callback.role != "finally" or others_ended:
            callback.released = True


def _undo_of(node):
    """The compensations of a node's jobs: in reverse along chains, side by side in batches."""
    took_effect = node.status == "succeeded" or node.uncertain or node.steps
    is_owed = "compensate" in node.hooks and took_effect and not node.undone
    own = [_hook(node, "compensate")] if is_owed else []
    inner = [undo for step in reversed(node.steps) if (undo := _undo_of(step))]
    if not inner:
        return own[0] if own else None
    undo = Node(node.label, "batch" if node.kind == "batch" else "chain")
    undo.steps = undo.adopt(inner + own)
    return undo


def _hook(job, method):
    retries = 5 if method == "compensate" else 0
    return Node(job.label, method=method, target=job, max_retries=retries)
