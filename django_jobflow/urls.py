from importlib import import_module

from django.apps import apps
from django.urls import path

from django_jobflow.api import links, views

app_name = links.APP_NAME
urlpatterns = [
    path("runs/", views.Runs.as_view(), name="runs"),
    path("runs/<str:id>/", views.Detail.as_view(), name="run"),
    path("runs/<str:id>/children/", views.Children.as_view(), name="children"),
    path("runs/<str:id>/cancel/", views.Cancel.as_view(), name="cancel"),
    path("runs/<str:id>/retry/", views.Retry.as_view(), name="retry"),
]

if apps.is_installed("drf_spectacular"):
    import_module("django_jobflow.api.openapi")
