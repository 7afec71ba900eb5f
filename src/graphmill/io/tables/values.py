"""A column of text fields as the values that it spells."""

import ast
import re
from typing import Any

import numpy as np

from ...errors import InputError, in_file
from ...graph.columns import checked_columns, checked_weights, from_arrow_column
from ...graph.headings import Choice
from ...graph.ids import any_matches, as_text, is_text
from ...graph.roles import declines_weights
from ...graph.spellings import MISSING, is_number
from ...runtime.arrays import Array
from ...runtime.checks import one_of
from .blocks import TextFile, shown
from .fields import BadLine, Fields

_PLAIN_COMMA = r"[+-]?(\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+|\d+,\d+[eE][+-]?\d+)"  # `1,234` may be a thousand


def decimal_mark(cells: tuple[str, ...]) -> str:
    return "," if any("," in cell and re.fullmatch(_PLAIN_COMMA, cell) for cell in cells) else "."


def typed(column: Any, decimal: str | None = None, stated: Any = None) -> Array:
    """Numbers if that loses nothing, and otherwise text. `stated` is the name of an Arrow type."""
    if not (is_text(column) or stated):
        return column.astype(np.int64)
    import pyarrow as pa
    import pyarrow.compute as pc

    if stated:
        try:
            return from_arrow_column(
                as_text(column).cast(pa.type_for_alias(stated.replace("null", "string")))
            )
        except (ValueError, NotImplementedError) as error:
            raise InputError(f"a column is not what its `graphmill columns` comment says ({error})") from None
    numbers = pc.if_else(pc.is_in(column, pa.array(MISSING, column.type)), None, column)
    if numbers.null_count == len(column) or not all(map(is_number, numbers[:100].drop_null().to_pylist())):
        return from_arrow_column(column)

    decimal = decimal or ("," if any_matches(numbers, f"^({_PLAIN_COMMA})$") else ".")
    would_change = r"^[+-]?(0[0-9xX]|[0-9]{16,}$)" + (r"|\." if decimal == "," else "")
    if not any_matches(numbers, would_change):
        numbers = pc.replace_substring(numbers, ",", ".") if decimal == "," else numbers
        for type_ in (pa.int64(), pa.float64()):
            try:
                numbers[:100].cast(type_)  # Arrow goes on to the end after a failure
                return from_arrow_column(numbers.cast(type_))
            except pa.ArrowInvalid:
                continue
    return from_arrow_column(column)


def dictionaries(fields: Fields) -> list[dict[Any, Any]]:
    """The attributes that NetworkX writes after an edge. They are parsed, and never run."""
    texts = fields.text().to_pylist()
    parsed = {}
    for text in dict.fromkeys(texts):
        try:
            parsed[text] = {**ast.literal_eval(re.sub(r"(?<=: )np\.(?:float|int)\d+\((.*?)\)", r"\1", text))}
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            raise BadLine(
                fields.line(texts.index(text)), f"{shown(text)} is no dictionary of plain values"
            ) from None
    return [parsed[text] for text in texts]


def attribute_columns(
    rows: list[dict[Any, Any]], choice: Choice, file: TextFile
) -> tuple[Array | None, dict[str, Array]]:
    """The weights and the other columns. As in NetworkX, an edge that has no weight weighs 1."""
    names, weight = {str(name): name for row in rows for name in row}, choice or "weight"
    with in_file(file.path):
        key = (
            names.pop(one_of("attribute", weight, names))
            if weight in names or (choice and not declines_weights(choice))
            else None
        )
        weights = None if key is None else checked_weights([row.get(key, 1) for row in rows], len(rows))
        columns = {text: [row.get(name) for row in rows] for text, name in names.items()}
        return weights, checked_columns(columns, len(rows), "edge")
