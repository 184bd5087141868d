"""What an operator can do to a run. The engine decides; `fits` only says when to offer it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from django.contrib.admin.models import CHANGE, DELETION
from django.utils.translation import gettext_lazy as _

from django_jobflow.admin import resume
from django_jobflow.admin.diagram import Box
from django_jobflow.engine import cancel, prune, retry, timers
from django_jobflow.errors import InvalidAction, JobflowError
from django_jobflow.rules import flags
from django_jobflow.rules.names import FORCE, RUNNING, WATCH

if TYPE_CHECKING:
    from django.utils.functional import _StrPromise


@dataclass(frozen=True)
class Action:
    name: str
    perform: Callable[[str], str | None]  # may name the run to show next
    fits: Callable[[Box], bool]
    label: _StrPromise
    label_for_many: _StrPromise
    done: _StrPromise
    effect: _StrPromise
    log_flag: int = CHANGE
    is_drastic: bool = False

    @property
    def permission(self) -> str:
        return f"{self.name}_node"


def _cancel(node_id: str, force: bool = False) -> None:
    if not cancel.cancel(node_id, force):
        raise InvalidAction(_("The run has already ended."))


def _can_retry(box: Box) -> bool:
    if box.card.is_live:
        return False
    try:
        resume.check(box.node)
    except JobflowError:
        return False
    return True


def _can_force(box: Box) -> bool:
    node = box.node
    in_a_worker = node.kind != WATCH and not node.flags & flags.SYNC
    return node.status == RUNNING and node.stop != FORCE and in_a_worker


RETRY = Action(
    "retry",
    retry.retry,
    _can_retry,
    _("Retry"),
    _("Retry selected %(verbose_name_plural)s"),
    _("Retried"),
    _("Jobs that succeeded keep their results. Callbacks run again for the new ending."),
)
RUN_NOW = Action(
    "run_now",
    timers.run_now,
    lambda top: top.card.is_live and any(box.card.is_delayed for box in top.walk()),
    _("Run now"),
    _("Run selected %(verbose_name_plural)s now"),
    _("Made due now"),
    _("Jobs that wait for a delay or for their next try join their queues now."),
)
CANCEL = Action(
    "cancel",
    _cancel,
    lambda box: box.card.is_live and not box.node.stop,
    _("Cancel"),
    _("Cancel selected %(verbose_name_plural)s"),
    _("Cancelled"),
    _(
        "Jobs that wait are cancelled, and jobs that run are asked to stop. A pipeline around"
        " them stops too, unless it allows failures."
    ),
)
FORCE_STOP = Action(
    "force_stop",
    partial(_cancel, force=True),
    _can_force,
    _("Force stop"),
    _("Force selected %(verbose_name_plural)s to stop"),
    _("Forced to stop"),
    _("Jobs that run are killed wherever they are, so their work may be left half done."),
    is_drastic=True,
)
DELETE = Action(
    "delete",
    prune.forget,
    lambda box: not (box.card.is_live or box.node.parent_id or box.card.counts.open_callbacks),
    _("Delete"),
    _("Delete selected finished %(verbose_name_plural)s"),
    _("Deleted"),
    _("All of its steps, results and errors are deleted for good."),
    log_flag=DELETION,
    is_drastic=True,
)
ACTIONS = (RETRY, RUN_NOW, CANCEL, FORCE_STOP, DELETE)
