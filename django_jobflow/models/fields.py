"""Fields and indexes that mean the same on every database."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.db import models
from django.utils import timezone

from django_jobflow.rules.names import JOB

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

if TYPE_CHECKING:
    _Field = models.Field[Any, Any]
    _CharField = models.CharField[str, str]
else:
    _Field, _CharField = models.Field, models.CharField


def to_utc(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def to_datetime(micros: int) -> datetime:
    moment = to_utc(micros)
    if settings.USE_TZ:
        return moment
    return moment.astimezone(timezone.get_default_timezone()).replace(tzinfo=None)


def to_micros(moment: datetime) -> int:
    if timezone.is_naive(moment):
        moment = moment.replace(tzinfo=timezone.get_default_timezone())
    return (moment - _EPOCH) // _MICROSECOND


class MomentField(_Field):
    """A datetime, stored as microseconds since the epoch so that no time zone setting moves it."""

    empty_strings_allowed = False

    def get_internal_type(self) -> str:
        return "BigIntegerField"

    def from_db_value(self, value: int | None, *context: Any) -> datetime | None:
        return None if value is None else to_datetime(value)

    def to_python(self, value: Any) -> Any:
        if isinstance(value, str):
            return datetime.fromisoformat(value)
        return to_datetime(value) if isinstance(value, int) else value

    def get_prep_value(self, value: Any) -> Any:
        return to_micros(value) if isinstance(value, datetime) else value


class KeyField(_CharField):
    """Text that is compared byte for byte, whatever the database's collation."""

    def db_parameters(self, connection: Any) -> Any:
        collation = {"postgresql": "C", "mysql": "utf8mb4_bin"}.get(connection.vendor)
        return {**super().db_parameters(connection), "collation": collation}


class SparseIndex(models.Index):
    """An index that leaves out the rows where its first field is NULL, if the database can.

    A plain `condition` would make MySQL warn at every start, and build no index at all.
    """

    def create_sql(self, model: Any, schema_editor: Any, using: str = "", **kwargs: Any) -> Any:
        condition = None
        if schema_editor.connection.features.supports_partial_indexes:
            condition = models.Q((f"{self.fields[0]}__isnull", False))
        index = models.Index(fields=self.fields, name=self.name, condition=condition)
        return index.create_sql(model, schema_editor, using, **kwargs)


class NonJobIndex(models.Index):
    """An index of the nodes that are not jobs. Without partial indexes, it leads with `kind`."""

    def create_sql(self, model: Any, schema_editor: Any, using: str = "", **kwargs: Any) -> Any:
        if schema_editor.connection.features.supports_partial_indexes:
            index = models.Index(fields=self.fields, name=self.name, condition=~models.Q(kind=JOB))
        else:
            index = models.Index(fields=["kind", *self.fields], name=self.name)
        return index.create_sql(model, schema_editor, using, **kwargs)
