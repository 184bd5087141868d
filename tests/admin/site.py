"""A project with its own admin site, and nothing else of jobflow in its URLs."""

from django.contrib import admin
from django.urls import path

from django_jobflow.admin import batch_action, register
from tests.admin.jobs import read
from tests.app.jobs import echo
from tests.app.models import Entry

site = admin.AdminSite(name="operations")
register(site)


@admin.register(Entry, site=site)
class EntryAdmin(admin.ModelAdmin):
    actions = [
        batch_action(read, "Read selected %(verbose_name_plural)s"),
        batch_action(lambda entry: echo(object()), name="unstorable"),
    ]


urlpatterns = [path("ops/", site.urls), path("admin/", admin.site.urls)]
