"""Runs in a process whose jobflow tables are in a database other than the default one."""

import json

from django.db import transaction

from django_jobflow import DispatchError, chain
from django_jobflow.models import Node
from tests.app.jobs import noop


class Router:
    def db_for_read(self, model, **hints):
        return "queue" if model._meta.app_label == "django_jobflow" else None

    db_for_write = db_for_read


def main():
    seen = {}
    with transaction.atomic():
        chain([noop()]).dispatch()
        seen["before the commit"] = Node.objects.count()
    seen["after the commit"] = Node.objects.count()
    with transaction.atomic():
        chain([noop()]).dispatch()
        transaction.set_rollback(True)
    seen["after a rollback"] = Node.objects.count()
    try:
        noop().using(atomic=True).dispatch()
    except DispatchError as error:
        seen["atomic"] = type(error).__name__
    print(json.dumps(seen))
