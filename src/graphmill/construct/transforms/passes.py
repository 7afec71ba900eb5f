"""How a transformation is fitted.

A fitter is a generator. It yields a `Pass` for each look at the data, is sent the merged summary, and
returns its part of the table's result. The passes of all of a table's fitters share one scan.
"""

import re
from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

import pyarrow as pa

from ...errors import InputError
from ..engine import BatchFunction
from ..plan import RESERVED, PlannedTable
from ..rows import Rows
from .interface import ROW, Loss, Output, Problem
from .summaries import Tally

T = TypeVar("T")


class Pass(NamedTuple):
    """`summarise` gives something that merges with `+`, or a tuple of such."""

    columns: tuple[str, ...]
    summarise: BatchFunction


Fitter = Generator[Pass, Any, T]


def agreeing(count: int, text: str) -> str:
    """Picks from each `[singular|plural]` in the text."""
    return re.sub(r"\[([^]|]*)\|([^]]*)]", lambda choice: choice[1 if count == 1 else 2], text)


@dataclass
class FitJob:
    """One feature or label while it is fitted, and what it has found."""

    table: PlannedTable
    rows: Rows
    column: str
    where: str
    number: int
    earlier: Mapping[str, Any] | None  # what an earlier build fitted, to be applied as it is
    as_gs_processing: bool
    fitted: Any = field(default_factory=dict)  # all that decides a row's values, as JSON
    new_values: int | None = None
    is_reordered: bool = False  # whether its categories are in another order than by count
    problems: list[Problem] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    outputs: list[Output] = field(default_factory=list)
    sizes: dict[str, int] = field(default_factory=dict)  # besides the widths of its outputs
    saved: dict[str, Any] | None = None  # its entry in precomputed_transformations.json
    label_map: dict[str, int] | None = None
    label_properties: dict[str, Any] | None = None

    @property
    def kind(self) -> pa.DataType:
        return self.rows.schema.field(self.column).type

    def scratch(self, purpose: str) -> str:
        """A name for a column that the engine adds."""
        return f"{RESERVED}{purpose}_{self.number}"

    @property
    def described(self) -> str:
        return f'{self.where}: column "{self.column}" of {self.table.type}'

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.described} {cause}")

    def refuse_lists(self, wanted: str) -> None:
        if pa.types.is_list(self.kind):
            raise self.error(f"holds {self.kind}, but should hold {wanted}")

    def notice(self, text: str) -> None:
        self.notices.append(f"{self.where}: {text}")

    def doubt(self, text: str) -> None:
        self.doubts.append(f"{self.where}: {text}")

    def report(self, tally: Tally, cause: str, *, loss: Loss = None) -> None:
        if tally.count:
            told = agreeing(tally.count, cause)
            self.problems.append(Problem(self.column, told, tally.count, tally.samples, loss))

    def write(
        self,
        name: str,
        kind: pa.DataType,
        apply: BatchFunction,
        *,
        width: int = 1,
        role: Literal["feature", "label", "mask"] = "feature",
        inputs: tuple[str, ...] | None = None,
    ) -> None:
        column = re.sub(r"[ \t\r\n,;{}()=]", "_", name)
        inputs = (self.column,) if inputs is None else inputs
        self.outputs.append(Output(name, column, role, kind, inputs, apply, width))


def run(fitters: Sequence[Fitter[None]], rows: Rows) -> None:
    answers: list[tuple[Fitter[None], Any]] = [(fitter, None) for fitter in fitters]
    while True:
        asking, passes = [], []
        for fitter, answer in answers:
            try:
                passes.append(fitter.send(answer))
            except StopIteration:
                continue
            asking.append(fitter)
        if not passes:
            return
        answers = list(zip(asking, _scan(passes, rows), strict=True))


def _scan(passes: Sequence[Pass], rows: Rows) -> tuple[Any, ...]:
    columns = list(dict.fromkeys(name for one in passes for name in one.columns))
    summarise = partial(_summarise_all, tuple(one.summarise for one in passes))
    merged = rows.fold(columns, summarise, _merge) if rows.count else None
    if merged is None:
        fields = [pa.field(ROW, pa.int64()), *map(rows.schema.field, columns)]
        return summarise(pa.RecordBatch.from_pylist([], pa.schema(fields)))
    return merged


def _summarise_all(functions: Sequence[BatchFunction], batch: pa.RecordBatch) -> tuple[Any, ...]:
    return tuple(function(batch) for function in functions)


def _merge(first: Any, second: Any) -> Any:
    return tuple(map(_merge, first, second)) if isinstance(first, tuple) else first + second
