class Router:
    """Jobflow has a database of its own, and every read goes to a replica."""

    def db_for_read(self, model, **hints):
        return "replica"

    def db_for_write(self, model, **hints):
        return "queue" if model._meta.app_label == "django_jobflow" else "default"
