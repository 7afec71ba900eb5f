"""How a text table is written, in the keys of a config."""

import json
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ...errors import InputError
from ...graph.headings import distinct_names
from ...graph.ids import any_matches
from ...graph.spellings import MISSING
from ...io.options import WHITESPACE, ReadOptions
from ...io.tables.blocks import TextFile
from ...io.tables.layout import find_layout, first_lines
from ...io.tables.rows import is_prose, split
from ...io.tables.values import decimal_mark
from ..tables.csv import with_blanks_named, with_decimal_points
from ..tables.files import TableFile
from ..transforms import values

_SURE_MARKER = "\\N"
_MARKERS = (*MISSING, "none", "?", "-")


class NotATable(InputError):
    pass


def sniff(file: TableFile, options: ReadOptions) -> tuple[dict[str, Any], list[str]]:
    """The keys, and the names of the columns. `options.header` is for a table that does not settle it."""
    text = TextFile(file, options.encoding)
    if (lines := first_lines(text, 0, "#%")[1]) and is_prose(lines):
        raise NotATable("no separator splits its lines evenly")
    layout = find_layout(text, ReadOptions(options.separator), options.header)
    if not layout.width:
        raise NotATable("it is empty")
    for row in layout.rows:
        text.require_decoded(row.cells, row.line.number)
    if layout.names and layout.comments:  # the header may be the last comment
        text.require_decoded(layout.names, layout.comments[-1].number)
    separator, top = layout.dialect.separator, layout.header or layout.start
    if separator == WHITESPACE:  # a build splits at one character
        separator = "," if layout.width == 1 else "\t" if b"\t" in top.raw else " "
    names = layout.names or [f"column_{number}" for number in range(1, layout.width + 1)]
    has_header = layout.header and len(split([top], layout.dialect)[0].cells) >= layout.width  # unlike R's
    names = with_blanks_named(names)
    # A config cannot name a column that shares its heading, so it then lists them all.
    has_header = has_header and names == distinct_names(names)
    keys: dict[str, Any] = {"separator": separator}
    if options.encoding:
        keys["encoding"] = options.encoding
    if not layout.dialect.quoted:
        keys["quote"] = ""
    if skipped := (top if has_header else layout.start).number - 1:
        keys["skip_rows"] = skipped
    if not has_header:
        names = keys["column_names"] = distinct_names(names)
    return keys, names


def json_keys(file: TableFile, options: ReadOptions) -> dict[str, bool] | None:
    """Whether each key has plain values; None if the file is not JSON."""
    text = TextFile(file, options.encoding)
    if not next(text.blocks(), b"").lstrip().startswith((b"{", b"[")):
        return None
    try:
        rows = [json.loads(line.raw) for line in first_lines(text, 0, "")[1]]
    except (ValueError, RecursionError):
        rows = []
    if len(rows) < 2 or not all(isinstance(row, dict) for row in rows):
        raise NotATable("it is JSON, but not with one object on each line")
    nested = {key for row in rows for key in row if _is_nested(row[key])}
    return {key: key not in nested for row in rows for key in row}


def _is_nested(value: Any) -> bool:
    items = value if isinstance(value, list) else ()
    return isinstance(value, dict) or any(isinstance(item, dict | list) for item in items)


def has_decimal_commas(column: pa.Array) -> bool:
    """As for the reader, `1,234` does not show that, since it may be a thousand."""
    if not any_matches(column, ",") or any_matches(column, r"\."):
        return False
    cells = column.filter(pc.invert(pc.is_in(column, pa.array(_MARKERS))))
    are_numbers = values.numbers(with_decimal_points(cells))[1] is None
    return are_numbers and decimal_mark(tuple(cells.drop_null().unique().to_pylist())) == ","


def null_markers(columns: list[pa.Array]) -> list[str]:
    """A word counts only if it stands among numbers and nowhere else: NA is also Namibia."""
    words = pa.array(_MARKERS)
    among_numbers: set[str] = set()
    elsewhere: set[str] = set()
    for column in columns:
        marked = pc.is_in(column, words)
        if found := column.filter(marked).unique().to_pylist():
            is_numeric = values.numbers(column.filter(pc.invert(marked)))[1] is None
            (among_numbers if is_numeric else elsewhere).update(found)
    return sorted((among_numbers - elsewhere) | ({_SURE_MARKER} & elsewhere))
