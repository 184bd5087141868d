"""What these tests look at from outside a worker."""

import contextlib
import threading

import psutil
import pytest
from django.db import connection, connections

from django_jobflow import db
from django_jobflow.rules.record import SECOND
from tests.faults.jobs import LEASE
from tests.processes import wait_for
from tests.worker.jobs import marks


def only_on(*vendors):
    return pytest.mark.skipif(connection.vendor not in vendors, reason=f"for {', '.join(vendors)}")


on_servers = only_on("postgresql", "mysql")


def is_dead(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def start_number(number, path):
    """Wait until a job has marked `path` that often, and return the process that did it last."""
    wait_for(lambda: len(marks(path)) >= number)
    return int(marks(path)[number - 1])


def outlast(leases):
    """Let that many leases go by, for tests in which nothing must happen."""
    end = db.now() + leases * LEASE * SECOND
    wait_for(lambda: db.now() > end)


def rows(sql, *params):
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall())


@contextlib.contextmanager
def meanwhile(work):
    """Run `work` on a connection of its own. The block ends when it does, and raises its error."""
    errors = []

    def main():
        try:
            work()
        except BaseException as error:
            errors.append(error)
        finally:
            connections.close_all()

    thread = threading.Thread(target=main, daemon=True)
    thread.start()
    yield thread
    thread.join()
    if errors:
        raise errors[0]
