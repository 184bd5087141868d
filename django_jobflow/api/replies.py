"""The reply of a project's own view that has started a run."""

from urllib.parse import urlencode

from django.http import JsonResponse

from django_jobflow import db
from django_jobflow.api.links import run_url
from django_jobflow.models import Node
from django_jobflow.watching.access import make_token
from django_jobflow.watching.run import Run


def accepted(run: Run) -> JsonResponse:
    """202 with the snapshot and a Location to poll. A run with no owner also gets its token."""
    body, location = dict(run.as_dict()), run_url(run.id)
    root = run.node
    if root.root_id:
        root = Node.objects.using(db.alias()).only("owner_key").get(pk=root.root_id)
    if root.owner_key is None:
        body["token"] = token = make_token(run.id)
        location += "?" + urlencode({"token": token})
    return JsonResponse(body, status=202, headers={"Location": location})
