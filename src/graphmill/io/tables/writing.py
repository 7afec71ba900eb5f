"""Columns as lines of text."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from ...errors import OutputError
from ...graph.ids import any_matches
from ...graph.spellings import ANY_MISSING
from ...runtime.arrays import Array
from ...runtime.phases import notice, progress
from ...wording import option

_BATCH_ROWS = 1 << 16
# A sign or @ starts a formula, unless all that follows is a number or one plain word such as @bob. Text
# that looks escaped already is escaped again, so that no two values become one.
_FORMULA = r"^'*(\s*[=+\-@]|[\t\r])"
_HARMLESS = r"^'*(@[\pL\pN_.]*|[+\-][0-9.]*([eE][+\-]?[0-9]+)?)$"
_NEEDS_QUOTES = rf'[\s,;|"({{]|^([#%]|{chr(0xFEFF)})|^(|{ANY_MISSING})$'


def _is_text(column: Any) -> bool:
    return column.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary())


def _is_risky(column: Any) -> Any:
    return pc.and_not(pc.match_substring_regex(column, _FORMULA), pc.match_substring_regex(column, _HARMLESS))


def _escaped(column: Any) -> tuple[Any, int]:
    count = pc.sum(risky := _is_risky(column)).as_py() or 0
    return (pc.if_else(risky, pc.binary_replace_slice(column, 0, 0, "'"), column) if count else column), count


def unescaped(column: Any) -> Any:
    was_escaped = pc.and_(pc.starts_with(column, "'"), _is_risky(column))
    return pc.if_else(was_escaped, pc.binary_replace_slice(column, 0, 1, ""), column)


def escape_formulas(table: Any, path: Path) -> Any:
    """Put an apostrophe before text that a spreadsheet would run. A table with none is returned as it is."""
    names, total = table.column_names, 0
    if any(re.match(_FORMULA, name) for name in names):  # seldom; and `pa.array` would import pandas
        escaped, total = _escaped(pa.array(names))
        names = escaped.to_pylist()
    columns = []
    for column in table.columns:
        column, count = _escaped(column) if _is_text(column) else (column, 0)
        columns.append(column)
        total += count
    if not total:
        return table
    cure = option("escape_formulas", False, flag="--escape")
    notice(f"{path}: an apostrophe was put before {total:,} values that look like formulas; {cure} puts none")
    return pa.table(columns, names=names)


def header_line(names: list[str], separator: str) -> bytes:
    line = io.StringIO()
    csv.writer(line, delimiter=separator, lineterminator="\n").writerow(names)
    return line.getvalue().encode()


def write_rows(stream: Any, table: Any, separator: str) -> None:
    """Floats are written with the fewest digits that read back exactly. Text is quoted if any needs it."""
    for name, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_nested(column.type):
            raise OutputError(f"column {name!r} has several values a row; write Parquet or a store")
    text = filter(_is_text, table.columns)
    quoted = any(any_matches(column, _NEEDS_QUOTES) for column in text)
    options = arrow_csv.WriteOptions(
        include_header=False, delimiter=separator, quoting_style="needed" if quoted else "none"
    )
    for start in range(0, len(table), _BATCH_ROWS):
        sink = pa.BufferOutputStream()
        try:
            arrow_csv.write_csv(table.slice(start, _BATCH_ROWS), sink, options)
        except pa.ArrowException as error:
            raise OutputError(
                f"a column cannot be written as text ({error}); write Parquet or a store"
            ) from None
        stream.write(sink.getvalue())
        progress(f"{start / len(table):.0%}")


def write_numbers(stream: Any, columns: list[Any]) -> None:
    write_rows(stream, pa.table(columns, names=[""] * len(columns)), " ")


def whole_if_possible(weights: Array) -> Array:
    """As integers if all are whole, so that none is written with an exponent."""
    is_whole = ((weights == np.floor(weights)) & (np.abs(weights) <= 2**53)).all()
    return weights.astype(np.int64) if is_whole else weights


def ragged_lines(offsets: Array, values: Any) -> Iterator[Any]:
    """A line for each row of `values`, separated by spaces."""
    space, newline, nothing = (pa.scalar(text, pa.large_string()) for text in (" ", "\n", ""))
    rows = pa.LargeListArray.from_arrays(offsets, values)
    for start in range(0, len(rows), _BATCH_ROWS >> 1):
        batch = rows.slice(start, _BATCH_ROWS >> 1)
        words = batch.flatten().cast(pa.large_string())
        batch = pa.LargeListArray.from_arrays(pc.subtract(batch.offsets, batch.offsets[0]), words)
        lines = pc.binary_join_element_wise(pc.binary_join(batch, space), newline, nothing)
        yield lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]
        progress(f"{start / len(rows):.0%}")
