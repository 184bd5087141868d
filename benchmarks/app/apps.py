import os

from django.apps import AppConfig
from django.db.backends.signals import connection_created

from benchmarks.clock import tick


def _tick_for_each_statement(connection, **kwargs) -> None:
    connection.connection.set_trace_callback(lambda statement: tick())


class BenchmarksConfig(AppConfig):
    name = "benchmarks.app"

    def ready(self) -> None:
        # SQLite has no server to ask how many statements it ran.
        if os.environ.get("BENCH_TRACE_SQLITE"):
            connection_created.connect(_tick_for_each_statement)
