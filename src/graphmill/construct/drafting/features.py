"""A sensible feature for a column, or why it has none."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...graph import headings
from ...graph.spellings import is_number
from ..transforms import values
from ..transforms.times import not_times
from . import names
from .keys import is_row_number
from .samples import Column

_ITEM_SEPARATORS = "|;, "
_FEW_CATEGORIES = 100
_LARGEST_INPUT = 10  # beside flags and categories, which are 0 or 1
_NOT_EXACT = "gaps, and more digits than a float keeps"

Choice = dict[str, Any] | list[dict[str, Any]] | str  # transformations, or why the column is left out


def _transformation(name: str, **kwargs: Any) -> dict[str, Any]:
    return {"name": name, "kwargs": kwargs} if kwargs else {"name": name}


def for_edges(column: Column, is_relation: bool) -> Choice:
    """Numbers are lengths, times or amounts, and keep their values."""
    if is_relation and len(column.distinct) > 1:
        return _transformation("categorical")
    if column.has_times:
        return _for_times(column, has_gaps=False)
    is_weight = headings.is_weight(column.heading) and 2 * unreadable(column) < len(column.values)
    # The build stops at such numbers, whereas without them every edge would weigh 1.
    is_weight |= (headings.is_weight(column.heading) or is_bare_weight(column)) and _has_commas(column)
    if not (is_weight or _has_quantities(column)):
        return _for_others(column)
    return _NOT_EXACT if column.cells.null_count and _is_huge(column) else _as_it_is(column)


def is_bare_weight(column: Column) -> bool:
    """As in `id id number`."""
    is_third = not column.heading and [one.name for one in column.table.columns[2:]] == [column.name]
    return is_third and (column.numbers is not None or _has_commas(column))


def _has_commas(column: Column) -> bool:
    """Whether it has numbers that a build cannot read for their commas."""
    first = column.distinct[:100].to_pylist()
    return all(map(is_number, first)) and any("," in cell for cell in first)


def for_nodes(column: Column, has_gaps: bool, trains: bool) -> Choice:
    """Numbers keep their values. If a model could not take those, it gets a scaled copy."""
    if column.has_times:
        return "times, which are too large for a model" if trains else _for_times(column, has_gaps)
    if not _has_quantities(column):
        return _for_others(column)
    if pc.is_inf(column.numbers).true_count or not pc.is_finite(column.numbers).true_count:
        return "not finite" if trains else _as_it_is(column)
    has_gaps |= bool(column.cells.null_count or pc.is_nan(column.numbers).true_count)
    if has_gaps and _is_huge(column):
        return _NOT_EXACT
    if has_gaps or pc.max(pc.abs(column.numbers)).as_py() > _LARGEST_INPUT:
        return [_as_it_is(column), _transformation("numerical", imputer="mean", normalizer="min-max")]
    return _as_it_is(column)


def for_ids(column: Column) -> Choice:
    """A few of them, as in `region_id`, are categories."""
    count = len(column.distinct)
    are_few = 1 < count <= _FEW_CATEGORIES and _repeats(count, len(column.values))
    return _transformation("categorical") if are_few else "ids"


def unreadable(column: Column) -> int:
    """How many of its values are no numbers."""
    return len(column.values) if column.is_list else values.numbers(column.values)[0].null_count


def _has_quantities(column: Column) -> bool:
    """Codes such as `007`, ids, and numbers that the header calls text are none."""
    if column.numbers is None or is_row_number(column) or _has_ids(column):
        return False
    is_code = pc.match_substring_regex(column.distinct, r"^0[0-9]+$").true_count > 0
    return not is_code and names.declared_type(column.name) not in ("token", "string")


def _has_ids(column: Column) -> bool:
    return names.holds_ids(column.heading) and column.may_be_ids


def _is_huge(column: Column) -> bool:
    return column.is_whole and bool(pc.max(pc.abs(column.numbers)).as_py() >= 2**53)


def _as_it_is(column: Column) -> dict[str, Any]:
    """Text would be read as float32. Whole numbers beyond float64 are left to the build, which keeps them."""
    if column.cells.type != pa.string() or _is_huge(column):
        return _transformation("no-op")
    return _transformation("no-op", out_dtype="float64")


def _for_times(column: Column, has_gaps: bool) -> Choice:
    """In the coarsest unit that loses nothing."""
    if not_times(column.distinct).any():
        return "times; write them as 2024-01-31 09:30:00 to use them"
    for unit, digits in (("ns", 6), ("us", 3), ("ms", 0)):
        if pc.match_substring_regex(column.distinct, rf"\.\d{{{digits},}}[1-9]").true_count:
            is_rounded = unit == "ns" and (has_gaps or column.cells.null_count)
            return _NOT_EXACT if is_rounded else _transformation("no-op", time_unit=unit)
    return _transformation("no-op")


def _for_others(column: Column) -> Choice:
    if not len(column.values):
        return "empty"
    if column.is_list:
        return _for_lists(column.values, None) or "lists of no usual kind"
    if len(column.distinct) <= 1 and not column.cells.null_count:
        return "constant"
    if is_row_number(column) or _has_ids(column):
        return for_ids(column)
    for separator in _ITEM_SEPARATORS if column.cells.type == pa.string() else "":
        if found := _for_text(column, separator):
            return found
    if _has_commas(column):
        return "numbers with commas; write them as 1234.5 to use them"
    return _transformation("categorical") if _repeats(len(column.distinct), len(column.values)) else "text"


def _repeats(distinct: int, total: int) -> bool:
    return distinct <= (0.7 * total if distinct <= _FEW_CATEGORIES else min(total / 10, 10 * _FEW_CATEGORIES))


def _for_text(column: Column, separator: str) -> dict[str, Any] | None:
    if not pc.match_substring(column.distinct, separator).true_count > 0.2 * len(column.distinct):
        return None
    rows = values.split(column.values, separator)
    found = _for_lists(rows, separator)
    if found and found["name"] == "multi-numerical":
        # "1,5" is more likely a decimal comma than a vector.
        return None if separator == "," and len(rows[0]) == 2 else found
    # Names with spaces or commas have about as many words as values; tags have fewer than their mixes.
    mixes = len(column.distinct) / max(len(rows.flatten().unique()), 1)
    if (
        names.declared_type(column.name).endswith(("_seq", "[]"))
        and len(column.distinct) < len(column.values) / 2
    ):
        return found
    return found if mixes >= (2 if separator in ", " else 0.8) else None


def _for_lists(rows: pa.Array, separator: str | None) -> dict[str, Any] | None:
    items, lengths = rows.flatten(), values.lengths(rows)
    kwargs = {"separator": separator} if separator else {}
    numbers, unreadable = values.numbers(items)
    if unreadable is None and len(items) and lengths.min() == lengths.max():
        matrix = values.floats(numbers).reshape(len(rows), -1)
        if np.isinf(matrix).any() or np.isnan(matrix).all(axis=0).any():
            return None
        exact = {"out_dtype": "float64"} if separator else {}
        return _transformation("multi-numerical", **kwargs, imputer="mean", **exact)
    if len(items) and _repeats(len(items.unique()), len(items)) and not pa.types.is_floating(items.type):
        return _transformation("multi-categorical", **kwargs)
    return None
