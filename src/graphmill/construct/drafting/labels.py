"""Which column is the label, and which others would give it away."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..transforms import values
from . import names
from .samples import Column

_MOST_NUMBERED_CLASSES = 100
_ENOUGH_ROWS = 20  # for a pattern not to be chance


def task(column: Column, key: Column | None) -> dict[str, Any] | None:
    """The keys of a label, if the column is one."""
    table = column.table
    is_all_of_its_file = key and column.name != key.name and len(table.columns) == 2  # as in `labels.csv`
    is_named = names.is_label(column.heading) or (
        is_all_of_its_file
        and any(map(names.is_label, names.nouns(table.name)[-1:]))
        and "class" not in table.name
    )
    if not is_named or not len(column.distinct):
        return None
    siblings = {other.name.lower() for other in column.table.columns if other.numbers is not None}
    is_coordinate = column.name.lower() == "y" and "x" in siblings and not has_few_classes(column)
    if is_coordinate or (key and column.ids.equals(key.ids)):
        return None
    if column.numbers is not None:
        is_few = column.is_whole and len(column.distinct) <= _MOST_NUMBERED_CLASSES
        return {"type": "classification" if is_few or has_few_classes(column) else "regression"}
    separators = [one for one in "|;" if pc.match_substring(column.distinct, one).true_count]
    if separators:
        return {"type": "classification", "separator": separators[0]}
    # Graph editors use the word for a name to display.
    rows = min(len(column.values), len(key.distinct)) if key else len(column.values)
    repeats = len(column.distinct) <= max(0.7 * rows, min(3, rows - 1))
    return {"type": "classification"} if repeats else None


def has_few_classes(column: Column) -> bool:
    """Numbered from 0 or 1, unlike the places on a grid."""
    if not column.is_whole:
        return False
    count = len(column.distinct)
    has_x = any(other.name.lower() == "x" and other.is_whole for other in column.table.columns)
    return not has_x and pc.max(column.numbers).as_py() <= count <= len(column.values) / 2


def labels_of(keys: Sequence[Column]) -> dict[Column, Column]:
    """The labels in the tables with these keys, each with its table's key."""
    return {column: key for key in keys for column in key.table.columns if task(column, key)}


def gives_away(column: Column, key: Column, labels: dict[Column, Column]) -> bool:
    """Whether a column of the table with `key` follows from one of these, whichever table has it."""
    return any(follows_from(column.beside(key, own_key), label.ids) for label, own_key in labels.items())


def follows_from(column: pa.Array, label: pa.Array) -> bool:
    """As a copy does, or the name of a class, a flag for one class, or a target in other units."""
    rows = pa.table({"column": column, "label": label}).drop_null()
    kinds, classes = (len(one.unique()) for one in rows.columns)
    if kinds < 2 or len(rows.group_by(rows.column_names).aggregate([])) > classes:
        return False
    if rows["column"].equals(rows["label"]):
        return True
    repeats = len(rows) - classes
    if repeats >= _ENOUGH_ROWS or (kinds == classes and repeats >= classes):
        return True
    own, target = (values.floats(values.numbers(one.combine_chunks())[0]) for one in rows.columns)
    if len(rows) < _ENOUGH_ROWS or not (np.isfinite(own).all() and np.isfinite(target).all()):
        return False
    in_order = own[np.argsort(target)]
    return bool((in_order[1:] >= in_order[:-1]).all() or (in_order[1:] <= in_order[:-1]).all())
