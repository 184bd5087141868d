"""`{% jobflow_progress run %}`. The script in static/jobflow/ keeps what this renders current."""

import json
import re
from typing import Any
from uuid import UUID

from django import template
from django.conf import settings
from django.middleware.csrf import get_token
from django.urls import get_script_prefix
from django.utils import translation
from django.utils.text import camel_case_to_spaces, capfirst
from django.utils.translation import gettext as _

from django_jobflow.api.links import runs_url
from django_jobflow.models import Node
from django_jobflow.models.node import STATUS_LABELS
from django_jobflow.realtime import PATH
from django_jobflow.rules.names import BATCH, CANCELLED, CHAIN, FINAL, JOB, RUNNING
from django_jobflow.watching import access
from django_jobflow.watching.abandoned import up_to_date
from django_jobflow.watching.run import Run
from django_jobflow.watching.snapshot import Snapshot, snapshots

register = template.Library()
_LINK = re.compile(r"(https?://|/(?![/\\\s]))\S*", re.IGNORECASE)


@register.inclusion_tag("jobflow/progress.html", takes_context=True)
def jobflow_progress(
    context: template.Context,
    run: Run | Node | UUID | str | None,
    label: str = "",
    cancel: bool = True,
    socket: str | None = None,
) -> dict[str, Any]:
    """A live progress bar for a run, or for its id. With no run it renders nothing."""
    if not run:
        return {}
    request = getattr(context, "request", None) or context.get("request")
    run_id = access.parse_id(getattr(run, "id", run))
    texts, found = _texts(), access.find(run_id)
    if not found and isinstance(run, Run) and not run.node.root_id:
        found = run.node, run.node  # In another database, it is stored when the caller commits.
    nonce = context.get("csp_nonce", getattr(request, "csp_nonce", None))
    shown: dict[str, Any] = {
        "api": runs_url().removesuffix("runs/"),
        "socket": _usual_socket(request) if socket is None else socket,
        "nonce": "" if nonce is None else str(nonce),  # It is lazy, and false until it is read.
        "language": translation.get_language() or settings.LANGUAGE_CODE,
        "texts": json.dumps(texts),
        "id": str(run_id or ""),
        "label": label,
    }
    token = access.make_token(found[0].id) if found and found[1].owner_key is None else ""
    viewer, policy = access.Viewer.of(getattr(request, "user", None), token), access.policy()
    if not (found and policy.can_view(viewer, *found)):
        # With no request, nobody knows who will read the page. The browser then asks for itself.
        state = "missing" if request or not run_id else "loading"
        return shown | {"state": state, "state_text": texts[state]}

    [node] = up_to_date(found[:1])
    [snapshot] = snapshots([node])
    live = node.status not in FINAL
    state = "stopping" if live and (node.stop or node.halt == CANCELLED) else node.status
    can_cancel = bool(cancel and live and policy.can_cancel(viewer, *found))
    url, link_label, message = _result(snapshot["result"])
    return shown | {
        "label": label or _label(node),
        "token": token,
        "csrf": get_token(request) if request and viewer.user and can_cancel else "",
        "can_cancel": can_cancel,
        "kind": node.kind,
        "state": state,
        "state_text": texts[state],
        "snapshot": snapshot,
        "snapshot_json": json.dumps(snapshot),
        "bar": None if node.status == RUNNING and snapshot["progress"] is None else _bar(snapshot),
        "count": _count(snapshot, node.kind, texts),
        "message": message or snapshot["last_message"],
        "link": url and {"url": url, "label": link_label or texts["download"]},
        "error": snapshot["error"],
    }


def _usual_socket(request: Any) -> str:
    """None under the plain `runserver`, which would log each attempt to connect as a 404."""
    server = getattr(request, "META", {}).get("SERVER_SOFTWARE", "")
    return "" if server.startswith("WSGIServer/") else get_script_prefix() + PATH


def _texts() -> dict[str, str]:
    # The socket serves every language at once, so its generic error is in the site's default.
    with translation.override(settings.LANGUAGE_CODE):
        site_error = _("Something went wrong.")
    return {status: str(capfirst(label)) for status, label in STATUS_LABELS.items()} | {
        "loading": _("Loading…"),
        "stopping": _("Cancelling…"),
        "missing": _("Not found"),
        "offline": _("Reconnecting…"),
        "step": _("Step {done} of {total}"),
        "count": _("{done} of {total}"),
        "eta": _("about {time} left"),
        "download": _("Download"),
        "notCancelled": _("Could not cancel. Try again."),
        "tokenExpired": _("Reload the page to keep watching."),
        "error": _("Something went wrong."),
        "siteError": site_error,
    }


def _label(node: Node) -> str:
    if node.kind != JOB:
        return node.name
    return str(capfirst(camel_case_to_spaces(node.name.rpartition(".")[2]).replace("_", " ")))


def _bar(snapshot: Snapshot) -> str:
    return str(int(snapshot["progress"] or 0))


def _count(snapshot: Snapshot, kind: str, texts: dict[str, str]) -> str:
    done, total = snapshot["done"], snapshot["total"]
    if snapshot["status"] != RUNNING or done is None or not total:
        return ""
    if kind == CHAIN:
        return texts["step"].format(done=int(min(done + 1, total)), total=int(total))
    if kind != BATCH and total == 100:  # The percentage says it already.
        return ""
    return texts["count"].format(done=f"{min(done, total):.15g}", total=f"{total:.15g}")


def _result(result: Any) -> tuple[str, str, str]:
    """The link, its label and the closing message that a result holds."""
    if isinstance(result, str):
        result = {"url" if _LINK.fullmatch(result) else "message": result}
    given = result if isinstance(result, dict) else {}
    url, label, message = (
        value if isinstance(value := given.get(key), str) else ""
        for key in ("url", "label", "message")
    )
    return url if _LINK.match(url) else "", label, message
