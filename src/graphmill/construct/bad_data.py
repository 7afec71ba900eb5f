"""Rows and values that could not be used: counted by cause, with the first few and where they are."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from ..wording import counted
from .engine import Table
from .tables.files import FAULT, ORIGIN
from .tables.reading import Inputs

FILE_NAME = "bad_data.json"
SAMPLES_KEPT, SAMPLES_SHOWN = 20, 3
REPEATED = "an earlier row has the id"  # found only where the user chose to keep the first
_MISSHAPEN = "malformed"
_LONGEST_VALUE = 100

_Tally = dict[str, tuple[int, list[tuple[int, str]]]]  # by cause: a count, and samples as (origin, text)


@dataclass(frozen=True)
class BadData:
    """`count` rows of a node or edge `type` have one `cause`.

    The rows were left out if `dropped`; otherwise only a value was. Each of the first few `samples` has a
    `file`, its `line` (CSV) or `row` (Parquet), and the `values` at fault.
    """

    type: str
    cause: str
    count: int
    dropped: bool
    samples: tuple[Mapping[str, Any], ...]

    def __str__(self) -> str:
        rows = f"{counted(self.count, 'row')} dropped: " if self.dropped else f"{self.count:,} "
        lines = [f"{self.type}: {rows}{self.cause}"]
        lines += [f"  {spelled(sample)}: {sample['values']}" for sample in self.samples[:SAMPLES_SHOWN]]
        return "\n".join(line if line.isprintable() else ascii(line)[1:-1] for line in lines)


def spelled(place: Mapping[str, Any]) -> str:
    unit = "line" if "line" in place else "row"
    return f"{place['file']}, {unit} {place[unit]}"


def shown(value: Any) -> str:
    if isinstance(value, str) and len(value) > _LONGEST_VALUE:
        return f"{value[:_LONGEST_VALUE]!r}..."
    return "null" if value is None else repr(value)


def _classified(causes: Sequence[tuple[str, str]], names: Mapping[str, str], batch: pa.RecordBatch) -> _Tally:
    """A row counts once, under the first cause that it has."""
    tally: _Tally = {}
    for column, cause in [(FAULT, _MISSHAPEN), *causes]:
        has_it = batch[column].is_valid() if column == FAULT else batch[column].is_null(nan_is_null=True)
        if has_it.true_count:
            rows = batch.filter(has_it).slice(0, SAMPLES_KEPT).to_pylist()
            samples = [(row[ORIGIN], row[FAULT] or _values(row, names)) for row in rows]
            tally = _merged(tally, {cause: (has_it.true_count, samples)})
            batch = batch.filter(pc.invert(has_it))
    return tally


def _values(row: dict[str, Any], names: Mapping[str, str]) -> str:
    return ", ".join(f"{name} = {shown(row[column])}" for column, name in names.items())


def _merged(left: _Tally, right: _Tally) -> _Tally:
    merged = dict(left)
    for cause, (count, samples) in right.items():
        before, earlier = merged.get(cause, (0, []))
        merged[cause] = before + count, sorted(earlier + samples)[:SAMPLES_KEPT]
    return merged


def _matching(column: str, values: pa.Array, batch: pa.RecordBatch) -> list[dict[str, Any]]:
    return batch.filter(pc.is_in(batch[column], values)).slice(0, SAMPLES_KEPT).to_pylist()


def _earliest(left: list[dict[str, Any]], right: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return sorted(left + right, key=lambda row: row[ORIGIN] or 0)[:SAMPLES_KEPT]


def first_rows(table: Table, column: str, values: list[Any], *more: str) -> list[dict[str, Any]]:
    """The first few rows with one of `values`, which may be None: that column, `more` and ORIGIN."""
    wanted = pa.array(values, table.schema.field(column).type)
    return table.fold([column, ORIGIN, *more], functools.partial(_matching, column, wanted), _earliest) or []


class Findings:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs = inputs
        self.all: list[BadData] = []

    def add(
        self, type_name: str, cause: str, count: int, samples: Sequence[tuple[int, str]], *, dropped: bool
    ) -> None:
        """`samples` are (origin, text)."""
        placed = tuple({**self.inputs.place(origin), "values": text} for origin, text in samples)
        self.all.append(BadData(type_name, cause, count, dropped, placed))

    def drop(
        self,
        type_name: str,
        table: Table,
        causes: Sequence[tuple[str, str]],
        names: Mapping[str, str],
        *,
        of_graph: bool = True,
    ) -> Table:
        """The only way in which rows are left out, so that none goes uncounted.

        `causes` are (a column, what a null in it means). `names` has the user's names of the columns to show.
        Rows that are not `of_graph` would not have been nodes or edges.
        """
        columns = list(dict.fromkeys(column for column, _ in causes))
        kept = table.drop_nulls(columns)
        if kept.rows == table.rows:
            return kept
        needed = list(dict.fromkeys([*columns, *names, ORIGIN, FAULT]))
        tally = table.fold(needed, functools.partial(_classified, causes, names), _merged) or {}
        for cause in dict.fromkeys([_MISSHAPEN, *(cause for _, cause in causes)]):
            if cause in tally:
                self.add(type_name, cause, *tally[cause], dropped=of_graph)
        if _MISSHAPEN in tally and tally[_MISSHAPEN][0] == table.rows:
            raise InputError(f"no row has the fields that the header or column_names has\n{self.all[-1]}")
        return kept

    def refuse(self) -> None:
        if found := [str(finding) for finding in self.all if finding.cause != REPEATED]:
            raise InputError("\n".join(["the build is strict, and found bad data", *found]))
