"""A sensible transformation for a column, or why it has none."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...graph import headings
from ..transforms import values
from ..transforms.categorical import MOST_CATEGORIES
from . import names
from .samples import Column

_ITEM_SEPARATORS = "|;, "


def _transformation(name: str, **kwargs: Any) -> dict[str, Any]:
    return {"name": name, "kwargs": kwargs} if kwargs else {"name": name}


def transformation(column: Column) -> dict[str, Any] | str:
    """A string is the reason for leaving the column out."""
    if not len(column.values):
        return "empty"
    if pa.types.is_list(column.values.type):
        return _for_lists(column.values, None) or "lists of no usual kind"
    if len(column.distinct) <= 1 and len(column.values) == column.rows:
        return "constant"
    is_code = pc.match_substring_regex(column.distinct, r"^0[0-9]+$").true_count > 0
    if headings.is_id(column.name) and column.may_be_ids:
        return "ids"
    if column.numbers is not None and not is_code and column.values.type != pa.bool_():
        if pc.is_inf(column.numbers).true_count or not pc.is_finite(column.numbers).true_count:
            return "not finite"
        return _transformation("numerical", imputer="mean", normalizer="min-max")
    for separator in _ITEM_SEPARATORS if column.values.type == pa.string() else "":
        if found := _for_text(column, separator):
            return found
    if _repeats(len(column.distinct), len(column.values)):
        return _transformation("categorical")
    are_dates = not pc.match_substring_regex(column.distinct, r"^\d{4}-\d\d-\d\d").false_count
    return "dates; turn them into numbers to use them" if are_dates else "text"


def _repeats(distinct: int, total: int) -> bool:
    return distinct <= (0.7 * total if distinct <= MOST_CATEGORIES else min(total / 10, 10 * MOST_CATEGORIES))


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
    return found if mixes >= (2 if separator in ", " else 0.8) else None


def _for_lists(rows: pa.Array, separator: str | None) -> dict[str, Any] | None:
    items, lengths = rows.flatten(), values.lengths(rows)
    kwargs = {"separator": separator} if separator else {}
    numbers, unreadable = values.numbers(items)
    if unreadable is None and len(items) and lengths.min() == lengths.max():
        matrix = values.floats(numbers).reshape(len(rows), -1)
        if np.isinf(matrix).any() or np.isnan(matrix).all(axis=0).any():
            return None
        return _transformation("multi-numerical", **kwargs, imputer="mean")
    if len(items) and _repeats(len(items.unique()), len(items)) and not pa.types.is_floating(items.type):
        return _transformation("multi-categorical", **kwargs)
    return None


def label(column: Column) -> dict[str, Any] | None:
    if not names.is_label(column.name) or not len(column.values) or pa.types.is_list(column.values.type):
        return None
    is_few = len(column.distinct) <= MOST_CATEGORIES
    if column.numbers is not None and not (column.is_whole and is_few):
        task: dict[str, Any] = {"type": "regression"}
    elif _repeats(len(column.distinct), len(column.values)) or len(column.distinct) <= 2:
        task = {"type": "classification"}
        for separator in "|;":
            if pc.match_substring(column.distinct, separator).true_count:
                task["separator"] = separator
    else:
        return None  # a display name, as graph editors use the word
    return {"column": column.name, **task, "split_rate": {"train": 0.8, "val": 0.1, "test": 0.1}}
