"""Model instances: stored by key with no query, loaded with one query for each model."""

from collections import defaultdict
from typing import Any

from django.apps import apps
from django.core.exceptions import ValidationError
from django.db import router
from django.db.models import Model

from django_jobflow.definition.codec.plain import dump_text
from django_jobflow.definition.codec.records import MISREAD
from django_jobflow.definition.codec.shape import Rows, Shape, Unfit, refuse
from django_jobflow.errors import MissingObject


class Instance(Shape):
    """Stored as its key; an instance of a subclass also names its model."""

    def __init__(self, model: type[Model]) -> None:
        self._model = model

    def dump(self, value: Any) -> Any:
        if not isinstance(value, self._model):
            raise refuse(value, f"a saved {self._model.__name__}")
        # `__class__`, unlike type(), sees through the lazy object that `request.user` is.
        model, key = value.__class__, value.pk
        if value._state.adding or key is None or (type(key) is tuple and None in key):
            raise Unfit(f"this {model.__name__} is not in the database. Save it first.")
        if type(key) is not int:
            key = dump_text(model._meta.pk.value_to_string(value))
        return key if model is self._model else {"model": model._meta.label_lower, "pk": key}

    def reference(self, data: Any) -> tuple[type[Model], Any]:
        model = self._model
        try:
            if type(data) is dict:
                model, data = apps.get_model(data["model"]), data["pk"]
            if not issubclass(model, self._model) or model is Model or model._meta.abstract:
                raise Unfit(f"the stored model is not a kind of {self._model.__name__}.")
            if type(data) not in (int, str):
                raise refuse(data, f"the key of a {model.__name__}")
            key = model._meta.pk.to_python(data)
        except (LookupError, ValidationError) as error:
            raise Unfit(f"{error}") from error
        # A composite key is read as a list.
        return model, tuple(key) if type(key) is list else key

    def load(self, data: Any, rows: Rows) -> Any:
        model, key = self.reference(data)
        if key not in rows.get(model, ()):
            raise MissingObject(f"{model._meta.label} with the key {key} no longer exists.")
        return rows[model][key]


def fetch(shape: Shape, data: Any) -> Rows:
    """Load every instance that `data` refers to, from the database that is never behind."""
    keys: defaultdict[type[Model], set[Any]] = defaultdict(set)
    pending = [(shape, data)]
    while pending:
        shape, data = pending.pop()
        try:
            if isinstance(shape, Instance):
                model, key = shape.reference(data)
                keys[model].add(key)
            else:
                pending.extend(shape.parts(data))
        except (Unfit, *MISREAD):
            continue  # Loading meets the same fault, and knows which field has it.
    return {
        model: model._base_manager.using(router.db_for_write(model)).in_bulk(wanted)
        for model, wanted in keys.items()
    }
