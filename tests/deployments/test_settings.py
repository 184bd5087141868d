"""Projects whose settings differ from the usual ones."""

import shutil

from tests.deployments.conftest import EMAILS, SETTINGS
from tests.deployments.databases import database, sqlite
from tests.faults.observing import only_on
from tests.settings import INSTALLED_APPS

ADD_USERS = f"""
from django.contrib.auth import get_user_model
from django.core.management import call_command
call_command("migrate", run_syncdb=True, verbosity=0)
User = get_user_model()
for email in {EMAILS}:
    User.objects.create(**{{User.USERNAME_FIELD: email, "email": email}})
"""


def test_with_atomic_requests_threads_and_no_time_zones(tour):
    tour(
        *("--threads", 2),
        DATABASES={"default": database(ATOMIC_REQUESTS=True)},
        USE_TZ=False,
        TIME_ZONE="Pacific/Auckland",
    )


@only_on("mysql")
def test_with_repeatable_read_on_mysql(tour):
    options = {"isolation_level": "repeatable read"}
    tour(DATABASES={"default": database(OPTIONS=options, ATOMIC_REQUESTS=True)})


def test_with_a_database_for_the_queue_and_a_stale_replica(tour, shell, tmp_path):
    main, replica = tmp_path / "main.sqlite3", tmp_path / "replica.sqlite3"
    shell(ADD_USERS, settings={"DATABASES": {"default": sqlite(main)}})
    shutil.copy(main, replica)  # Both have jobflow's tables, which stay empty.
    tour(
        DATABASES={
            "default": sqlite(main) | {"ATOMIC_REQUESTS": True},
            "replica": sqlite(f"file:{replica}?mode=ro"),
            "queue": database(),
        },
        DATABASE_ROUTERS=["tests.deployments.routing.Router"],
    )


@only_on("sqlite")
def test_with_a_custom_user_whose_key_is_a_uuid(tour, shell, tmp_path):
    settings = {
        "INSTALLED_APPS": [*INSTALLED_APPS, "tests.deployments.accounts"],
        "AUTH_USER_MODEL": "accounts.Member",
        "MIGRATION_MODULES": {"admin": None, "auth": None, "contenttypes": None},
        "DATABASES": {"default": sqlite(tmp_path / "members.sqlite3")},
    }
    shell(ADD_USERS, settings=SETTINGS | settings)
    tour(**settings)
