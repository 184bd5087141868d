"""What workers and operators do to the model. Call `settle` afterwards."""

from tests.model.nodes import FIRES_ON
from tests.model.rules import end, stop


def start(job):
    if job.status == "waiting":
        job.tries += 1
        for node in job.above():
            node.status = "running"


def enclosing(job):
    """The pipeline that the job may add to, and the step of it that the job is or continues."""
    for node in job.above():
        if job.method == "handle" and node.holder and node.holder.kind != "job":
            return node.holder, node
    return None, None


def report(job, event, added=(), returned=None):
    job.claimed = False
    is_halted = job.holder and job.holder.halt
    if event in ("expired", "unstarted") and job.status == "running":
        job.tries -= 1
    if event == "returned":
        _succeed(job, added, returned)
    elif event == "expired":
        end(job, "expired")
    elif event in ("raised", "refused", "timed out"):
        job.failed_tries += 1
        job.uncertain |= event == "timed out"
        _try_again(
            job, event != "refused" and job.failed_tries <= job.max_retries and not is_halted
        )
    elif event in ("lost", "interrupted") and job.status == "running":
        job.losses += event == "lost"
        job.uncertain = True
        _try_again(job, job.losses < 3 and not job.at_most_once)
    elif event == "stopped":
        end(job, "cancelled")
    elif is_halted and not job.stop:
        end(job, "skipped")
    else:
        _try_again(job, True)


def _try_again(job, may):
    if job.stop:
        end(job, "cancelled")
    elif may:
        job.status = "waiting"
    else:
        end(job, "failed")


def _succeed(job, added, returned):
    if added:
        pipeline, anchor = enclosing(job)
        path = list(job.above())
        place = (
            len(pipeline.steps) if pipeline.kind == "batch" else pipeline.steps.index(anchor) + 1
        )
        pipeline.steps[place:place] = pipeline.adopt(added)
        for step in added:
            step.added_by = tuple(path[: path.index(pipeline)])
            if job.stop or pipeline.halt:
                stop(step, "cancelled" if job.stop else "skipped")
    if returned:
        job.steps, returned.added_by = job.adopt([returned]), (job,)
        if job.stop:
            stop(job, "cancelled")
    else:
        end(job, "succeeded")


def cancel(node):
    stop(node, "cancelled")
    if not node.claimed:
        return
    for step in node.above():
        pipeline = step.holder
        if not pipeline or pipeline.lenient or pipeline.halt:
            return
        if pipeline.kind == "chain" and step is not pipeline.steps[-1]:
            pipeline.halt = "cancelled"
            return


def retry(node):
    """Return False, having changed nothing, if the retry is refused."""
    path = list(node.above())
    top = next((each for each in reversed(path) if each.halt), node)
    ended = [each for each in top.above() if each.ended]
    if not node.ended or not top.ended or not _may_reopen(node, ended[-1]):
        return False

    def reruns(step):
        asked = step in path or (node.status == "succeeded" and node in step.above())
        unfinished = any(n.status != "succeeded" for n in step.below() if n.kind == "job")
        undone = any(n.undone for n in step.below())
        return step.status != "succeeded" or undone or (asked and (unfinished or step in path))

    if stuck := _stuck_undos(top, reruns):
        tops, ended = stuck, []
    else:
        tops = [top]
    reopened = {n for each in tops for n in each.below() if reruns(n)}
    afresh = set()
    for each in tops:
        _reopen(each, reopened, afresh)
        each.released = True
    for pipeline in ended[1:]:
        pipeline.released = True
        _reopen_callbacks(pipeline, afresh)
        for each in pipeline.above():
            each.status = "running"
    return True


def _may_reopen(node, outermost):
    jobs = [each for each in node.below() if each.kind == "job"]
    if node.status == "succeeded" and all(j.status == "succeeded" and not j.undone for j in jobs):
        return False
    around = outermost
    while around.role in ("step", "undo") and (around := around.parent):
        if around.halt and not around.ended:
            return False
    if pipeline := outermost.holder:
        place = pipeline.steps.index(outermost)
        is_early = (
            pipeline.kind == "chain"
            and not all(step.ended for step in pipeline.steps[:place])
            and not all(step.ended or step.released for step in pipeline.steps[place:])
        )
        if is_early or not pipeline.released:
            return False
    elif outermost.parent:
        if outermost.parent.status not in FIRES_ON[outermost.role]:
            return False
        outermost = outermost.parent
    return all(each.ended for each in outermost.everything())


def _stuck_undos(node, reruns):
    if node.undo:
        return [] if node.undo.status == "succeeded" else [node.undo]
    return [undo for step in node.steps if reruns(step) for undo in _stuck_undos(step, reruns)]


def _reopen(node, reopened, afresh):
    if node.undone or node.parent in afresh:
        afresh.add(node)
    node.status, node.halt, node.cause = "waiting", None, None
    node.stop = node.swept = node.released = False
    node.failed_tries = node.losses = 0
    if node in afresh:
        node.undone = node.uncertain = False
    for step in list(node.steps):
        step.released = False
        if afresh.intersection(step.added_by):
            afresh.update(step.below())
            node.steps.remove(step)
        elif node in afresh or step in reopened:
            _reopen(step, reopened, afresh)
    _reopen_callbacks(node, afresh)


def _reopen_callbacks(node, afresh):
    node.callbacks = [c for c in node.callbacks if c.role != "undo" and c.method != "failed"]
    for callback in node.callbacks:
        afresh.add(callback)
        _reopen(callback, (), afresh)
