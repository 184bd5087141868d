from django.apps import AppConfig, apps
from django.db import connections
from django.db.models.signals import post_delete
from django.utils.module_loading import autodiscover_modules


class JobflowConfig(AppConfig):
    name = "django_jobflow"
    verbose_name = "Jobflow"
    default_auto_field = "django.db.models.BigAutoField"

    def ready(self) -> None:
        from django_jobflow import checks, db  # noqa: F401
        from django_jobflow.db.sqlite import take_write_lock_first
        from django_jobflow.engine.owners import disown
        from django_jobflow.running.context import label_log_records
        from django_jobflow.watching import checks as watching_checks  # noqa: F401
        from django_jobflow.watching import publishing

        take_write_lock_first(connections.settings[db.alias()])
        label_log_records()
        publishing.start()
        if apps.is_installed("django.contrib.auth"):
            from django.contrib.auth import get_user_model

            for model in apps.get_models():  # A proxy is the sender of its own deletions.
                if model._meta.concrete_model is get_user_model()._meta.concrete_model:
                    post_delete.connect(disown, model)
        autodiscover_modules("jobs")
