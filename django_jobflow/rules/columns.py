"""Rows turned on their side: the compact form in which groups are kept and written.

The rows of a group agree in most columns, and comparing whole columns is done at C speed.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import repeat
from operator import iadd
from typing import Any, Self

import msgspec
from msgspec.structs import asdict, astuple


def _cells(rows: Sequence[msgspec.Struct]) -> list[Any]:
    return reduce(iadd, map(astuple, rows), [])


class Columns(msgspec.Struct):
    size: int
    shared: dict[str, Any]
    varying: dict[str, Sequence[Any]]

    @classmethod
    def of(cls, rows: Sequence[msgspec.Struct], baseline: Sequence[msgspec.Struct] = ()) -> Self:
        """The columns of `rows` that differ from those of `baseline`."""
        names, size = rows[0].__struct_fields__, len(rows)
        if size == 1:
            if not baseline:
                return cls(1, asdict(rows[0]), {})
            triples = zip(names, astuple(rows[0]), astuple(baseline[0]), strict=False)
            return cls(1, {name: value for name, value, old in triples if value != old}, {})
        columns = cls(size, {}, {})
        cells, old_cells, width = _cells(rows), _cells(baseline), len(names)
        for place, name in enumerate(names):
            values = cells[place::width]
            if values == old_cells[place::width]:
                continue
            if values[0] == values[-1] and values.count(values[0]) == size:
                columns.shared[name] = values[0]
            else:
                columns.varying[name] = values
        return columns

    @property
    def names(self) -> list[str]:
        return [*self.varying, *self.shared]

    def column(self, name: str) -> Sequence[Any]:
        return self.varying.get(name) or [self.shared[name]] * self.size

    def replacing(self, name: str, values: Sequence[Any]) -> Columns:
        shared = {key: value for key, value in self.shared.items() if key != name}
        return Columns(self.size, shared, {**self.varying, name: values})

    def rows(self) -> Iterator[tuple[Any, ...]]:
        if not self.varying:
            return repeat(tuple(self.shared.values()), self.size)
        return zip(*map(self.column, self.names), strict=True)
