"""Python evaluates an annotation only when asked, so it may name what does not exist yet."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple, NotRequired, ReadOnly, TypedDict
lazy from uuid import UUID

import pytest

from django_jobflow import DefinitionError, Job, job
from tests.definition.carrier import stored

if TYPE_CHECKING:
    from fractions import Fraction

DAY = date(2030, 1, 2)


class Ship(Job):
    parcels: list[Parcel]
    date: date | None = None

    def handle(self) -> Parcel:
        return self.parcels[0]


@job
def weigh(parcel: Parcel | None) -> Parcel:
    return parcel


@job
def halve(number: int) -> Fraction:
    return number / 2


@dataclass
class Parcel:
    label: Label
    inner: Parcel | None = None


class Label(NamedTuple):
    postage: Postage


class Postage(TypedDict):
    price: ReadOnly[Money]
    paid: ReadOnly[NotRequired[Day]]


type Money = Decimal
Day = date
PARCEL = Parcel(Label({"price": Decimal(2)}), Parcel(Label({"price": Decimal(1), "paid": DAY})))


@pytest.mark.parametrize("work", [Ship([PARCEL], DAY), weigh(PARCEL)])
def test_annotations_can_name_what_the_module_defines_later(work):
    assert stored(work) == work
    assert work._type.decode_result(work._type.encode_result(PARCEL)) == PARCEL


def test_annotations_can_name_what_a_function_defines_later():
    @job
    def send(letters: list[Letter]): ...

    @dataclass
    class Letter:
        sent: date

    assert stored(send([Letter(DAY)])) == send([Letter(DAY)])


def test_annotations_can_name_a_lazy_import():
    @job
    def find(key: UUID, quoted: "UUID"): ...  # noqa: UP037

    assert stored(find(UUID(int=1), UUID(int=2))) == find(UUID(int=1), UUID(int=2))


def test_an_argument_type_that_exists_only_for_type_checkers_is_explained():
    @job
    def divide(by: Fraction): ...

    with pytest.raises(DefinitionError, match=r"divide\.by .*TYPE_CHECKING"):
        stored(divide(1))


def test_a_result_type_that_exists_only_for_type_checkers_keeps_a_plain_result():
    assert halve._type.decode_result(halve._type.encode_result(0.5)) == 0.5


def test_a_frozendict_stays_one():
    @job
    def price(plain: frozendict[str, int], rich: frozendict[date, Decimal], any: Mapping[str, int]):
        pass

    work = price(frozendict(a=1), frozendict({DAY: Decimal(2)}), frozendict(b=2))
    found = stored(work)
    assert found == work
    assert (type(found.plain), type(found.rich)) == (frozendict, frozendict)
