"""The socket's route. An asgi.py may import this before Django is set up."""

from importlib import import_module
from typing import Any

from django.urls import path

from django_jobflow.realtime import PATH


async def _socket(scope: Any, receive: Any, send: Any) -> None:
    await import_module("django_jobflow.realtime.consumer").application(scope, receive, send)


websocket_urlpatterns: list[Any] = [path(PATH, _socket)]  # type: ignore[arg-type]
