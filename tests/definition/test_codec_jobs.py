from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING

import pytest

from django_jobflow.definition.decorator import job
from django_jobflow.definition.job import Job
from django_jobflow.definition.pipeline import Chain
from django_jobflow.errors import DefinitionError, EncodingError
from tests.definition.carrier import stored

if TYPE_CHECKING:
    from fractions import Fraction

DAY = date(2030, 1, 2)


class Base(Job):
    def handle(self):
        pass


def test_annotations_can_name_local_and_later_classes():
    class Ship(Base):
        parcel: Parcel
        date: date = DAY

    @job
    def weigh(parcel: Parcel) -> Parcel:
        return parcel

    @dataclass
    class Parcel:
        kilos: Decimal

    parcel = Parcel(Decimal(2))
    assert stored(Ship(parcel)) == Ship(parcel)
    assert stored(weigh(parcel)) == weigh(parcel)
    assert weigh._type.decode_result(weigh._type.encode_result(parcel)) == parcel


def test_an_annotation_that_exists_only_for_type_checkers_is_explained():
    class Divide(Base):
        by: Fraction

    with pytest.raises(DefinitionError, match=r"Divide\.by .*TYPE_CHECKING"):
        stored(Divide(1))


def test_only_fields_are_stored():
    class Count(Base):
        number: int

    count = Count(1)
    count.scratch = object()
    assert Count._type.encode(count) == '{"number":1}'


def test_post_init_runs_again_but_does_not_change_stored_fields_twice():
    class Double(Base):
        number: int
        seen: int = field(init=False, default=0)

        def __post_init__(self):
            self.number *= 2
            self.ready = True

    double = Double(1)
    double.seen = 7
    assert vars(stored(double)) == {"number": 2, "seen": 7, "ready": True}


class Plain(Base):
    kept: int
    added: int = 5


class Rich(Base):
    kept: int
    added: date = DAY


@pytest.mark.parametrize("cls", [Plain, Rich])
def test_arguments_outlive_a_removed_field_and_a_new_default(cls):
    assert cls._type.decode('{"kept":1,"gone":2}') == cls(1)


@pytest.mark.parametrize("cls", [Plain, Rich])
@pytest.mark.parametrize(
    ("text", "name"),
    [("{}", "kept"), ('{"kept":"1"}', "kept"), ('{"kept":1,"added":"x"}', "added")],
)
def test_stored_arguments_that_no_longer_fit_name_the_field(cls, text, name):
    with pytest.raises(EncodingError, match=f"{cls.__name__}: the argument {name} no longer fits"):
        cls._type.decode(text)


def test_results_follow_the_return_annotation_without_its_pipelines():
    @job
    def find() -> date | Chain | None:
        pass

    assert find._type.encode_result(DAY) == '"2030-01-02"'
    assert find._type.decode_result('"2030-01-02"') == DAY
    assert find._type.decode_result(find._type.encode_result(None)) is None
    with pytest.raises(EncodingError, match="find: the result cannot be stored: expected date"):
        find._type.encode_result("today")


@pytest.mark.parametrize("annotation", ["None", "Chain", "Fraction", "object"])
def test_a_result_with_no_usable_annotation_must_be_plain(annotation):
    def work():
        pass

    work.__annotations__["return"] = annotation
    kind = job(work)._type
    assert kind.decode_result(kind.encode_result({"a": [1]})) == {"a": [1]}
    with pytest.raises(EncodingError, match="plain JSON"):
        kind.encode_result(DAY)


def test_deserialize_can_be_a_class_method():
    class Rotate(Base):
        by: complex

        def serialize(self):
            return [self.by.real, self.by.imag]

        @classmethod
        def deserialize(cls, data):
            return cls(complex(*data))

    assert stored(Rotate(1j)) == Rotate(1j)
    assert Rotate(1j).unique_key() != Rotate(2j).unique_key()


def test_deserialize_can_fill_in_a_blank_job_and_build_on_the_default():
    class Stamp(Base):
        day: date

        def serialize(self):
            return {**super().serialize(), "ink": "red"}

        def deserialize(self, data):
            super().deserialize(data)
            self.ink = data["ink"]

    assert vars(stored(Stamp(DAY))) == {"day": DAY, "ink": "red"}


def test_serialize_must_return_plain_json():
    class Stamp(Base):
        def serialize(self):
            return {"day": DAY}

    with pytest.raises(EncodingError, match=r"serialize\(\) value\['day'\]"):
        stored(Stamp())
