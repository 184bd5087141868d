"""Reads node rows from the database that they are written to, so never from a stale replica."""

from collections.abc import Iterable, Iterator
from uuid import UUID

from django.db.models import QuerySet

from django_jobflow import db
from django_jobflow.db.queries import pages
from django_jobflow.models import Node


def nodes() -> QuerySet[Node]:
    """Without the two columns that may hold megabytes."""
    return Node.objects.using(db.alias()).defer("args", "result")


def among(queryset: QuerySet[Node], field: str, ids: Iterable[UUID]) -> Iterator[Node]:
    for page in pages(list(ids)):
        yield from queryset.filter(**{f"{field}__in": page})


def steps_of(parents: Iterable[Node]) -> Iterator[Node]:
    ids = [parent.id for parent in parents]
    return among(nodes().filter(position__gte=0).order_by("position"), "parent_id", ids)
