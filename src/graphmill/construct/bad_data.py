"""Rows and values that could not be used: counted by cause, with the first few and where they are."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from ..wording import counted, option
from .bad_rows import Lines
from .engine import Table
from .keys import with_column, with_only
from .plan import PlannedTable
from .sources import Opened, value_columns
from .tables.files import FAULT, ORIGIN
from .tables.reading import Inputs
from .transforms.interface import Problem
from .transforms.unparsable import Check, checks_of

FILE_NAME = "bad_data.json"
SAMPLES_KEPT, SAMPLES_SHOWN = 20, 3
REPEATED = "an earlier row has the id"  # found only where the user chose to keep the first
_MISSHAPEN = "malformed"
_LONGEST_VALUE = 100

_Tally = dict[str, tuple[int, list[tuple[int, str]]]]  # by cause: a count, and samples as (origin, text)


@dataclass(frozen=True)
class BadData:
    """Rows or values that a build could not use, all of one type and for one cause.

    Attributes:
        type: The node or edge type.
        cause: What is wrong with them.
        count: How many there are.
        dropped: Whether the whole rows were left out, and not only a value of each.
        samples: The first few, up to 20. Each has its `file`, its `line` (in CSV and JSON) or `row` (in
            Parquet and HDF5), and the `values` at fault.
    """

    type: str
    cause: str
    count: int
    dropped: bool
    samples: tuple[Mapping[str, Any], ...]

    def __str__(self) -> str:
        return self._told(" dropped")

    def _told(self, outcome: str) -> str:
        rows = f"{counted(self.count, 'row')}{outcome}: " if self.dropped else f"{self.count:,} "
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
    """`drops_bad_rows` is the user's word, if any, on leaving out what cannot be used."""

    def __init__(self, inputs: Inputs, *, drops_bad_rows: bool | None, as_gs_processing: bool) -> None:
        self.inputs, self._drops, self._as_gs_processing = inputs, drops_bad_rows, as_gs_processing
        self._drops_unasked = as_gs_processing and drops_bad_rows is not False
        self.all: list[BadData] = []
        self.lines: list[Table] = []  # of the rows that were left out at the user's word
        self._losses: list[BadData] = []  # those that stop the build

    def add_values(self, type_name: str, problem: Problem, samples: Sequence[tuple[int, str]]) -> None:
        """`samples` are (origin, text)."""
        finding = self._add(type_name, problem.cause, problem.count, samples, dropped=False)
        is_allowed = self._as_gs_processing or (self._drops and problem.loss == "item")
        if problem.loss and not is_allowed:
            self._losses.append(finding)

    def _add(
        self, type_name: str, cause: str, count: int, samples: Sequence[tuple[int, str]], *, dropped: bool
    ) -> BadData:
        placed = tuple({**self.inputs.place(origin), "values": text} for origin, text in samples)
        self.all.append(BadData(type_name, cause, count, dropped, placed))
        return self.all[-1]

    def usable(
        self, planned: PlannedTable, opened: Opened, table: Table, causes: Sequence[tuple[str, str]]
    ) -> Table:
        """As `drop`, and if the user asked for that, also without the rows whose numbers do not parse."""
        values, read = value_columns(planned), table.schema.names
        names, causes = dict(opened.ids), list(causes)
        for name, checks in dict.fromkeys(checks_of(planned)) if self._drops else ():
            if table.schema.field(values[name]).type in (pa.string(), pa.list_(pa.string())):
                parses = f"parses{len(causes)}"
                checked, passed, check = _best_checked(table, parses, values[name], checks)
                # If no row has a number, it is the config that is wrong.
                if 0 < passed < table.rows:
                    table, names[values[name]] = checked, name
                    causes.append((parses, f'"{name}" is not a {"time" if check.of_times else "number"}'))
        if not opened.ids:  # no null id gives a malformed row away
            table = with_column(table, "is_whole", pa.bool_(), [FAULT], _true_if_null)
            causes.append(("is_whole", _MISSHAPEN))
        return with_only(self.drop(planned.type, table, causes, names, values), *read)

    def drop(
        self,
        type_name: str,
        table: Table,
        causes: Sequence[tuple[str, str]],
        names: Mapping[str, str],
        values: Mapping[str, str] | None = None,
        *,
        of_graph: bool = True,
    ) -> Table:
        """The only way in which rows are left out, so that none goes uncounted.

        `causes` are (a column, what a null in it means). `names` has the user's names of the columns to show,
        and `values` the engine's names of the others. Rows that are not `of_graph` are no nodes or edges.
        """
        columns = list(dict.fromkeys(column for column, _ in causes))
        kept = table.drop_nulls(columns)
        if kept.rows == table.rows:
            return kept
        needed = list(dict.fromkeys([*columns, *names, ORIGIN, FAULT]))
        tally = table.fold(needed, functools.partial(_classified, causes, names), _merged) or {}
        in_order = dict.fromkeys([_MISSHAPEN, *(cause for _, cause in causes)])
        found = [self._add(type_name, one, *tally[one], dropped=of_graph) for one in in_order if one in tally]
        if _MISSHAPEN in tally and tally[_MISSHAPEN][0] == table.rows:
            raise InputError(
                f"no row has the fields that the header or column_names has\n{found[0]._told('')}"
            )
        if self._drops or REPEATED in tally:
            every = {**names, **{ours: theirs for theirs, ours in (values or {}).items()}}
            self.lines.append(Lines(type_name, causes, every, self.inputs).of(table))
        elif not self._drops_unasked or 2 * kept.rows < table.rows:
            self._losses += found
        return kept

    def refuse_losses(self, *, strict: bool) -> None:
        if strict and (found := [one._told("") for one in self.all if one.cause != REPEATED]):
            raise InputError("\n".join(["the build is strict, and found bad data", *found]))
        if self._losses:
            lost = "most of a table" if self._drops_unasked else "rows or values"
            cure = "correct the tables"
            if not self._drops:
                cure += f", or leave those rows out with {option('drop_bad_rows', True)}"
            if any(one.cause.startswith(("the source is", "the destination is")) for one in self._losses):
                cure += '; to make nodes of unknown ids, give that end "adds_nodes": true'
            if any(one.cause.endswith(("a number", "numbers", "a time", "times")) for one in self._losses):
                cure += '; if a word stands for a missing value, list it in "null_values"'
            found = [one._told("") for one in self._losses]
            raise InputError("\n".join([f"the build would lose {lost}; {cure}", *found]))


def _best_checked(table: Table, name: str, column: str, checks: Sequence[Check]) -> tuple[Table, int, Check]:
    """The table with the verdicts of the check that most rows pass, how many do, and that check."""
    tried = []
    for check in checks:
        checked = with_column(table, name, pa.bool_(), [column], check)
        tried.append((checked, passed := checked.drop_nulls([name]).rows, check))
        if passed == table.rows:
            break
    return max(tried, key=lambda one: one[1])


def _true_if_null(batch: pa.RecordBatch) -> pa.Array:
    return pc.if_else(batch[0].is_null(), True, None)
