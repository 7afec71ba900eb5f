"""Columns in an engine's types, turned into the text, numbers and lists that transformations work on."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...runtime.arrays import Array
from .interface import ROW

# Exactly what Arrow's cast accepts, so that a value reads the same whatever shares its batch.
_NUMBER = r"(?i)^[+-]?(([0-9]+\.?[0-9]*|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity|nan(\([a-z0-9_]*\))?)$"


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def positions(batch: pa.RecordBatch) -> Array:
    return batch[ROW].to_numpy()


def flags(values: pa.Array) -> Array:
    """Booleans for NumPy, with null as false."""
    return values.fill_null(False).to_numpy(zero_copy_only=False)


def text(values: pa.Array) -> pa.Array:
    """Strings, with null for an empty one. Whole floats end in `.0`, as in GSProcessing."""
    strings = values.cast(pa.string())
    if pa.types.is_floating(values.type):
        strings = pc.replace_substring_regex(strings, r"^(-?[0-9]+)$", r"\1.0")
        return pc.if_else(pc.is_nan(values), None, strings)
    empty = pc.equal(strings, "")
    # A copy, since on a slice of text older releases of Arrow's if_else give the wrong bytes.
    return pc.if_else(empty, None, pa.concat_arrays([strings])) if empty.true_count else strings


def numbers(values: pa.Array) -> tuple[pa.Array, Array | None]:
    """float64 values, and which were text that is no number (now null), if any was."""
    try:
        return values.cast(pa.float64(), safe=False), None
    except pa.ArrowInvalid:
        trimmed = pc.utf8_trim_whitespace(values)
        readable = pc.and_(pc.match_substring_regex(trimmed, _NUMBER), pc.string_is_ascii(trimmed))
        unreadable = flags(pc.and_not(pc.not_equal(trimmed, ""), readable))
        parsed = pc.if_else(readable, trimmed, None).cast(pa.float64())
        return parsed, unreadable if unreadable.any() else None


def integers(text: pa.Array) -> pa.Array:
    """Of text whose numbers are all whole and fit in int64. Digits are read as they are, not as floats."""
    try:
        return text.cast(pa.int64())
    except pa.ArrowInvalid:
        digits = pc.extract_regex(text, r"^\s*\+?(?P<digits>-?[0-9]+)(?:\.0*)?\s*$").flatten()[0]
        rounded = numbers(text)[0]
        rounded = pc.if_else(pc.is_nan(rounded), None, rounded).cast(pa.int64(), safe=False)
        return pc.coalesce(digits.cast(pa.int64()), rounded)


def floats(values: pa.Array) -> Array:
    """For NumPy, with NaN for null."""
    return values.to_numpy(zero_copy_only=False)


def _is_literal(separator: str) -> bool:
    # A pattern that can match nothing, such as "||", would split between all characters.
    return len(separator) == 1 or set(separator) <= {"|"} or re.escape(separator) == separator


def check_separator(separator: str) -> str:
    if not _is_literal(separator):
        try:
            pc.match_substring_regex(pa.array([""]), separator)
            takes_nothing = any(not match[0] for match in re.finditer(separator, "a 1,"))
        except (pa.ArrowInvalid, re.error):
            raise ValueError(
                "a separator of several characters is a regular expression, and this is not one"
            ) from None
        if takes_nothing:
            raise ValueError(
                "as a regular expression this matches the empty string; escape its special characters"
            )
    return separator


def split(values: pa.Array, separator: str | None) -> pa.Array:
    """A list for each row. A column of lists is kept; with no separator, a row is its one item."""
    if pa.types.is_list(values.type):
        return values
    if separator is None or values.type != pa.string():
        present = flags(values.is_valid())
        return lists(present, values.drop_null(), ~present)
    splitter = pc.split_pattern if _is_literal(separator) else pc.split_pattern_regex
    return splitter(text(values), separator)


def lengths(rows: pa.Array) -> Array:
    return pc.list_value_length(rows).fill_null(0).to_numpy()


def owners(rows: pa.Array) -> Array:
    """The row of each item of `rows.flatten()`."""
    return np.repeat(np.arange(len(rows)), lengths(rows))


def lists(sizes: Array, items: pa.Array, null: Array | None = None) -> pa.Array:
    offsets = pa.array(np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])).cast(pa.int32())
    mask = pa.array(null) if null is not None and null.any() else None
    return pa.ListArray.from_arrays(offsets, items, mask=mask)


def with_items(rows: pa.Array, items: pa.Array) -> pa.Array:
    """The lists again, with `items` in place of `rows.flatten()`."""
    return lists(lengths(rows), items, flags(rows.is_null()))


def vectors(matrix: Array, null: Array | None = None) -> pa.Array:
    """A list for each row of a matrix."""
    sizes = np.full(len(matrix), matrix.shape[1])
    if null is not None and null.any():
        matrix, sizes = matrix[~null], np.where(null, 0, sizes)
    return lists(sizes, pa.array(matrix.reshape(-1)), null)


def any_in_row(rows: pa.Array, marked_items: Array | None) -> Array | None:
    if marked_items is None:
        return None
    return np.bincount(owners(rows)[marked_items], minlength=len(rows)) > 0


def kept_items(rows: pa.Array, items: pa.Array, keep: Array, null: Array | None = None) -> pa.Array:
    """The lists again, with those of `items` (one for each of `rows.flatten()`) that `keep` marks."""
    return lists(np.bincount(owners(rows)[keep], minlength=len(rows)), items.filter(pa.array(keep)), null)


def truncated(rows: pa.Array, longest: int | None) -> pa.Array:
    if longest is None:
        return rows
    return kept_items(rows, rows.flatten(), places(rows) < longest, flags(rows.is_null()))


def places(rows: pa.Array) -> Array:
    """The index within its list of each item of `rows.flatten()`."""
    sizes = lengths(rows)
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
