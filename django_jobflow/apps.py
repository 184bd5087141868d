from django.apps import AppConfig


class JobflowConfig(AppConfig):
    name = "django_jobflow"
    verbose_name = "Jobflow"
    default_auto_field = "django.db.models.BigAutoField"
