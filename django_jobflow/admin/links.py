"""Addresses on one admin site."""

from urllib.parse import urlencode
from uuid import UUID

from django.urls import reverse

from django_jobflow.models import Job, Node, Pipeline, Watch
from django_jobflow.rules.names import BATCH, CHAIN, JOB, WATCH

MODELS: dict[str, type[Node]] = {JOB: Job, CHAIN: Pipeline, BATCH: Pipeline, WATCH: Watch}


class Links:
    def __init__(self, site_name: str) -> None:
        self._site_name = site_name
        self._lists: dict[str, str] = {}

    def __getitem__(self, model_name: str) -> str:
        """The list of a model: `{{ links.job }}` in a template."""
        if model_name not in self._lists:
            name = f"admin:django_jobflow_{model_name}_changelist"
            self._lists[model_name] = reverse(name, current_app=self._site_name)
        return self._lists[model_name]

    def list_of(self, kind: str) -> str:
        return self[MODELS[kind].__name__.lower()]

    def jobs(self, **filters: object) -> str:
        return f"{self['job']}?{urlencode(filters)}"

    def run(self, kind: str, node_id: UUID, page: str = "change") -> str:
        return f"{self.list_of(kind)}{node_id}/{page}/"
