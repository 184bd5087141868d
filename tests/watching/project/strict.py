"""Run as a script: uses the API in a project whose own REST framework defaults are hostile."""

import json
import sys

import django

django.setup()

from django.contrib.auth.models import User  # noqa: E402
from django.db import connection  # noqa: E402
from django.test import Client  # noqa: E402
from rest_framework.authentication import TokenAuthentication  # noqa: E402


class ByName(TokenAuthentication):
    def authenticate_credentials(self, key):
        assert not connection.in_atomic_block
        return User.objects.get(username=key), key


def main(run_id):
    connection.settings_dict["ATOMIC_REQUESTS"] = True
    by_token = Client(headers={"Authorization": "Token ann"}, enforce_csrf_checks=True)
    by_session = Client(headers={"Accept": "text/html"})
    by_session.force_login(User.objects.get(username="ann"))
    replies = [
        by_token.get("/jobflow/runs/?format=api&search=x&ordering=args"),
        by_session.get(f"/jobflow/runs/{run_id}/"),
        by_token.post(f"/jobflow/runs/{run_id}/cancel/"),
        Client().get(f"/jobflow/runs/{run_id}/"),
        Client().get("/jobflow/runs/"),
    ]
    print(json.dumps([(reply.status_code, reply.json()) for reply in replies]))


if __name__ == "__main__":
    main(sys.argv[1])
