from django.core.management import BaseCommand

from django_jobflow import reporting
from tests.watching.project.jobs import follow


class Command(BaseCommand):
    def add_arguments(self, parser):
        parser.add_argument("run_id")
        parser.add_argument("gate")

    def handle(self, run_id, gate, **options):
        with reporting(run_id) as watcher:
            follow(watcher, gate)
