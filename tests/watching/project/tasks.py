import os

from celery import Celery


def celery_app(folder):
    folders = dict.fromkeys(("data_folder_in", "data_folder_out", "control_folder"), str(folder))
    options = folders | {"polling_interval": 0.05}
    return Celery(broker="filesystem://", broker_transport_options=options, fixups=[])


if "BROKER_FOLDER" in os.environ:  # in Celery's worker
    import django

    django.setup()
    from django_jobflow import reporting
    from tests.watching.project.jobs import follow

    app = celery_app(os.environ["BROKER_FOLDER"])

    @app.task(name="follow")
    def follow_task(run_id, gate):
        with reporting(run_id) as watcher:
            follow(watcher, gate)
