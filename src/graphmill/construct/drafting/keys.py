"""What one table says of itself: which column is its key, or which two are the ends of its edges."""

from collections.abc import Iterable, Sequence
from typing import NoReturn

import pyarrow as pa

from ...errors import InputError
from ...graph import headings, samples
from ...graph.ends import find_ends
from . import names
from .samples import Column, Sample

Pair = tuple[Column, Column]

_MOST_KEYS = 8
_NEARLY_ALL = 0.97


class Unclear(InputError):
    pass


class _Head(samples.Sample):
    """The reader's cures are flags that a draft does not have."""

    def stop(self, cause: str, readings: Iterable[str]) -> NoReturn:
        raise Unclear(cause)


def ends_as_read(table: Sample) -> Pair:
    """The columns that `read` would take for the ends, if this table were all that it had."""
    if len(table.columns) < 2:
        raise Unclear("it has only one column")
    cells = (
        None if column.is_list else column.ids[: samples.SAMPLE_ROWS].fill_null("").to_pylist()
        for column in table.columns
    )
    head = _Head([column.heading for column in table.columns], cells)
    free = [one for one in head.columns if not is_row_number(table.columns[one.index])]
    found = find_ends(head, free if len(free) > 1 else head.columns, ())
    source, target = (table.columns[end.index] for end in found)
    if not (source.may_be_ids and target.may_be_ids):
        raise Unclear("it does not have two columns of ids")
    return source, target


def is_row_number(column: Column) -> bool:
    """A data frame's index, which has no heading."""
    is_unnamed = column.name == "column1" or (bool(column.heading) and headings.is_row_number(column.name))
    return is_unnamed and column.is_whole and column.is_unique


def named_ends(table: Sample) -> Pair | None:
    """Two columns that are named as a pair. A node may well have a `phone1` and a `phone2`."""
    columns = [column for column in table.columns if column.may_be_ids and column.heading]
    pairs = headings.pairs([column.name for column in columns])
    return (columns[pairs[0].source], columns[pairs[0].target]) if pairs else None


def are_plain(ends: Pair) -> bool:
    """As `src` and `dst` are, or `id_1` and `id_2`."""
    are_bare = all(headings.is_id(end.heading) and not names.subject(end.heading) for end in ends)
    return are_bare or all(names.is_plain_end(end.heading) for end in ends)


def is_own_id(column: Column) -> bool:
    """As `id` is in any table, and `user_id` in `users` and `user_ages`, unless it is one of a pair."""
    name, table = column.heading, column.table
    if names.is_plain_id(name):
        return True
    if not (headings.is_id(name) and names.is_about(name, table.name)):
        return False
    return names.nouns(names.subject(name)) == names.nouns(table.name) or not two_ids(table)


def two_ids(table: Sample) -> Pair | None:
    """Its only columns of ids, if they are two, side by side, and of things other than its rows."""
    places = [at for at, one in enumerate(table.columns) if one.may_be_ids and names.holds_ids(one.heading)]
    if len(places) != 2 or places[1] - places[0] != 1:
        return None
    first, second = (table.columns[at] for at in places)
    return None if names.is_plain_id(first.name) or names.is_plain_id(second.name) else (first, second)


def likely_keys(table: Sample) -> list[Column]:
    """By name or by place, the likeliest first. A few repeats are a fault that the build will name."""
    ends = named_ends(table)
    columns = [column for column in table.columns if column.may_be_ids and column not in (ends or ())]
    own = [column for column in columns if is_own_id(column) and _tells_its_rows(column)]
    if ends and (are_plain(ends) or table.columns[0] in ends):
        return own
    leading = [one for one in table.columns[: 1 + is_row_number(table.columns[0])] if one in columns]
    first = [one for one in leading if one.is_unique or (one.heading and _tells_its_rows(one))]
    return list(dict.fromkeys(own + sorted(first, key=lambda one: not headings.is_id(one.heading))))


def other_keys(table: Sample, tables: Sequence[Sample]) -> list[Column]:
    """Columns that are the key only if edges use them. One that is named after another table is not."""
    others = [names.nouns(other.name) for other in tables if other is not table]
    found = [
        column
        for column in table.columns
        if column.may_be_ids and (headings.is_id(column.heading) or not column.is_whole)
        if len(column.distinct) > _NEARLY_ALL * table.rows
        if names.nouns(names.subject(column.heading)) not in filter(None, others)
    ]
    return [] if named_ends(table) else found[:_MOST_KEYS]


def _tells_its_rows(column: Column) -> bool:
    """Whether few of its ids repeat, or only with the rest of their rows."""
    if len(column.distinct) > (0.7 if names.is_plain_id(column.name) else _NEARLY_ALL) * len(column.cells):
        return True
    rows = pa.table({one.name: one.ids for one in [column, *column.table.columns[:_MOST_KEYS]]})
    are_copies = len(rows.group_by(rows.column_names).aggregate([])) <= 1.03 * len(column.distinct)
    return are_copies and headings.is_id(column.name)


def overlap(one: Column, other: Column) -> float:
    """The share of the smaller that the larger holds."""
    return max(one.share_in(other), other.share_in(one))
