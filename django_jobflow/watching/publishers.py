"""Who hears of changes besides the database."""

from collections.abc import Collection, Sequence
from datetime import timedelta
from functools import cached_property
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.cache import caches
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import import_string

from django_jobflow.conf import conf
from django_jobflow.definition.options import seconds
from django_jobflow.models import Node
from django_jobflow.watching.nodes import among, nodes
from django_jobflow.watching.snapshot import Snapshot, snapshots

CHANNELS = "django_jobflow.watching.layer.ChannelsPublisher"
_IN_MEMORY = "channels.layers.InMemoryChannelLayer"
Entry = str | dict[str, Any]


class Changes:
    """What has changed since the last call. Rows are read only if a publisher asks for them."""

    def __init__(self, keys: Collection[str], complete: bool = True) -> None:
        self.keys = keys  # of every node, as the database spells them
        self.complete = complete  # False if publishing fell behind and dropped older changes

    @cached_property
    def ids(self) -> list[UUID]:
        return [UUID(key) for key in self.keys]

    @cached_property
    def roots(self) -> list[Node]:
        """The whole runs among them. A step that moves on also changes its root."""
        return list(among(nodes().filter(parent_id=None), "id", self.ids))

    @cached_property
    def snapshots(self) -> list[Snapshot]:
        return snapshots(self.roots)


class Publisher:
    """Is made, called and closed on one background thread of each process that changes runs."""

    def publish(self, changes: Changes) -> None:
        raise NotImplementedError

    def close(self) -> None:
        pass


class CachePublisher(Publisher):
    """Keeps each run's snapshot in a Django cache, under `prefix` + its id."""

    def __init__(
        self, alias: str = "default", prefix: str = "jobflow:", timeout: float | timedelta = 3600
    ) -> None:
        if alias not in settings.CACHES:
            raise ValueError(f"CACHES has no {alias!r}")
        self.cache, self.prefix, self.timeout = caches[alias], prefix, seconds(timeout, "timeout")

    def publish(self, changes: Changes) -> None:
        for _ in range(3):
            if not (written := {one["id"]: one for one in changes.snapshots}):
                return
            self.cache.set_many({self.prefix + k: v for k, v in written.items()}, self.timeout)
            # Another process may have stored a newer snapshot that this one has just replaced.
            rows = among(nodes().only("version"), "id", map(UUID, written))
            changes = Changes(
                [str(n.id) for n in rows if n.version > written[str(n.id)]["version"]]
            )

    def close(self) -> None:
        self.cache.close()


def configured() -> Sequence[Entry]:
    if (listed := conf().PUBLISHERS) is not None:
        return listed
    layer = getattr(settings, "CHANNEL_LAYERS", {}).get("default", {})
    return [] if layer.get("BACKEND", _IN_MEMORY) == _IN_MEMORY else [CHANNELS]


def make(entry: Entry) -> Publisher:
    given: dict[str, Any] = {"BACKEND": entry} if isinstance(entry, str) else entry
    if not isinstance(given.get("BACKEND"), str) or given.keys() - {"BACKEND", "OPTIONS"}:
        raise ImproperlyConfigured('The keys are "BACKEND", a dotted path, and "OPTIONS", a dict')
    backend = import_string(given["BACKEND"])
    if not (isinstance(backend, type) and issubclass(backend, Publisher)):
        raise ImproperlyConfigured(f"Make it a subclass of {__name__}.Publisher")
    if backend.publish is Publisher.publish:
        raise ImproperlyConfigured("Give it a publish(self, changes) method")
    return backend(**given.get("OPTIONS", {}))
