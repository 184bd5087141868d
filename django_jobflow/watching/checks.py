"""System checks for the access policy, the publishers and the channel layer."""

from importlib.metadata import version
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from django.conf import settings
from django.core import checks
from django.utils.module_loading import import_string

from django_jobflow import conf
from django_jobflow.watching import publishers
from django_jobflow.watching.access import AccessPolicy

_REDIS_LAYER = "channels_redis.core.RedisChannelLayer"
_BLOCKING_READ = 5  # seconds, as in that layer


@checks.register("jobflow")
def check_policy(**kwargs: Any) -> list[checks.CheckMessage]:
    if any(conf.problems()):
        return []
    path = conf.conf().ACCESS_POLICY
    hint = f"Use the dotted path of a subclass of {AccessPolicy.__module__}.AccessPolicy."
    try:
        if isinstance(import_string(path)(), AccessPolicy):
            return []
    except (ImportError, TypeError) as error:
        hint += f" {error}"
    message = f"JOBFLOW['ACCESS_POLICY'] is {path!r}, which cannot be used."
    return [checks.Error(message, hint=hint, id="jobflow.E020")]


@checks.register("jobflow")
def check_publishers(**kwargs: Any) -> list[checks.CheckMessage]:
    errors: list[checks.CheckMessage] = []
    for entry in () if any(conf.problems()) else conf.conf().PUBLISHERS or ():
        try:
            publishers.make(entry).close()
        except Exception as error:
            hint = f"{str(error).rstrip('.')}."
            if isinstance(error, ImportError):
                hint += (
                    f" Use the dotted path of your own class, {publishers.CHANNELS!r}"
                    f" or '{publishers.__name__}.CachePublisher'."
                )
            message = f"JOBFLOW['PUBLISHERS'] lists {entry!r}, which cannot be used."
            errors.append(checks.Error(message, hint=hint, id="jobflow.E021"))
    return errors


@checks.register("jobflow")
def check_redis_layers(**kwargs: Any) -> list[checks.CheckMessage]:
    return [
        checks.Warning(
            f"CHANNEL_LAYERS[{alias!r}] times out whenever Redis is quiet for"
            f" {_BLOCKING_READ} s. That drops idle Channels sockets and interrupts live progress.",
            hint='Write each host as {"address": "redis://...", "socket_timeout": 15}.',
            id="jobflow.W020",
        )
        for alias, layer in getattr(settings, "CHANNEL_LAYERS", {}).items()
        if layer.get("BACKEND") == _REDIS_LAYER
        and any(map(_times_out, layer.get("CONFIG", {}).get("hosts") or [{}]))
    ]


def _times_out(host: Any) -> bool:
    options = dict(host) if isinstance(host, dict) else {"address": host}
    if isinstance(address := options.get("address"), str):
        options.update(parse_qsl(urlsplit(address).query))
    if "socket_timeout" not in options:
        return int(version("redis").split(".")[0]) >= 8  # Its default became 5 s.
    timeout = options["socket_timeout"]
    return timeout is not None and float(timeout) <= _BLOCKING_READ
