"""The text of a job's arguments or result: its size limit and its error messages."""

from functools import cached_property
from typing import Any

import msgspec

from django_jobflow.conf import conf
from django_jobflow.definition.codec.builder import Builder
from django_jobflow.definition.codec.containers import sorted_json
from django_jobflow.definition.codec.hints import Scope, is_work
from django_jobflow.definition.codec.instances import fetch
from django_jobflow.definition.codec.records import MISREAD, Attributes, too_deep
from django_jobflow.definition.codec.shape import Shape, Unfit
from django_jobflow.errors import EncodingError, LimitExceeded

_encode = msgspec.json.Encoder().encode


class Codec:
    """Stores the values of one annotation, or the fields of one Job class.

    Errors speak of the `role` ("argument", "result") that the value has for `job`.
    """

    def __init__(self, annotation: Any, scope: Scope, job: str, role: str) -> None:
        self._annotation = annotation
        self._scope = scope
        self._job = job
        self._role = role
        builder = Builder(scope)
        shape = self._shape = self._build(builder)
        self._has_instances = builder.has_instances
        self._record = shape if isinstance(shape, Attributes) else None
        plain = shape.plain if self._record is None else self._record.plain_fields()
        self._decode_plain = None if plain is None else msgspec.json.Decoder(plain).decode

    def _build(self, builder: Builder) -> Shape:
        if is_work(self._annotation):
            return builder.record(self._annotation)
        return builder.shape(self._annotation)

    @cached_property
    def _canonical_shape(self) -> Shape:
        return self._build(Builder(self._scope, canonical=True))

    def encode(self, value: Any) -> str:
        record = self._record
        try:
            try:
                encoded = _encode(record.dump(value, True) if record else self._shape.dump(value))
            except ValueError:
                # The encoder does not say where a lone surrogate is; the full check does.
                self._shape.dump(value)
                raise
        except (Unfit, RecursionError) as error:
            raise self._error("cannot be stored", error) from None
        if len(encoded) > conf().MAX_PAYLOAD:
            raise LimitExceeded(
                f"{self._job}: {len(encoded):,} bytes of {self._role} data is more than "
                f"JOBFLOW['MAX_PAYLOAD'] allows ({conf().MAX_PAYLOAD:,}). "
                "Keep large data in a model or a file, and pass that."
            )
        return encoded.decode()

    def canonical(self, value: Any) -> str:
        try:
            return sorted_json(self._canonical_shape.dump(value)).decode()
        except (Unfit, RecursionError) as error:
            raise self._error("cannot be stored", error) from None

    def decode(self, text: str) -> Any:
        if self._decode_plain is not None:
            try:
                values = self._decode_plain(text)
            except msgspec.DecodeError, RecursionError:
                pass  # The longer way says which field is at fault.
            else:
                return values if self._record is None else self._record.build(values)
        try:
            data = msgspec.json.decode(text)
        except (msgspec.DecodeError, RecursionError) as error:
            raise self._error("cannot be read", error) from error
        return self.load(data)

    def load(self, data: Any) -> Any:
        """Rebuild a value from parsed JSON."""
        rows = fetch(self._shape, data) if self._has_instances else {}
        try:
            return self._shape.load(data, rows)
        except (Unfit, RecursionError, *MISREAD) as error:
            raise self._error("no longer fits its type", error) from error

    def _error(self, verdict: str, error: BaseException) -> EncodingError:
        if not isinstance(error, Unfit):
            error = too_deep() if isinstance(error, RecursionError) else Unfit(str(error))
        where = error.path
        if is_work(self._annotation):
            where = f" {where[1:]}" if where else " list"
        return EncodingError(f"{self._job}: the {self._role}{where} {verdict}: {error.reason}")
