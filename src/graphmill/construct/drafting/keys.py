"""Which tables hold nodes and which edges, from their unique columns and the overlap of their values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ...graph import headings
from ..transforms import values
from . import names
from .samples import Column, Sample

_PROBES = 20_000  # distinct values of a column that are looked for in each key


class End(NamedTuple):
    """A column of node ids. With no `target`, no table lists those nodes."""

    column: Column
    target: Sample | None = None
    share: float = 0.0  # of its distinct values that the target has


@dataclass(frozen=True)
class Role:
    """A node table has a `key`, and `ends` are its references to nodes; an edge table has two `ends`."""

    table: Sample
    key: Column | None
    ends: tuple[End, ...]
    spare: tuple[End, ...] = ()  # an edge table's further references


def roles(tables: Sequence[Sample]) -> list[Role]:
    keys = {table: key for table in tables if (key := _key(table))}
    found = {target: _found_in(target, key, tables) for target, key in keys.items()}

    def references(table: Sample) -> list[End]:
        ends = [_reference(table, column, keys, found) for column in table.columns if column.may_be_ids]
        return [end for end in ends if end.target]

    # A table that only ties two others together holds edges, even if it numbers its rows.
    for table in list(keys):
        referred = any(
            end.target is table and end.column is not keys.get(other)
            for other in tables
            for end in references(other)
        )
        others = [end for end in references(table) if end.target is not table]
        if not referred and len(others) >= 2:
            del keys[table]
    result = []
    for table in tables:
        if key := keys.get(table):
            # Numbers overlap by chance, so only a name or text makes an edge of a node's column.
            ends = [end for end in references(table) if table.has_header or not end.column.is_whole]
            result.append(Role(table, key, tuple(end for end in ends if end.column is not key)))
        else:
            ends = references(table)
            pair = _pair(table, ends)
            result.append(Role(table, None, pair, tuple(end for end in ends if end not in pair)))
    return result


def _named_ends(table: Sample) -> list[Column]:
    """The two columns that `read` too would take for the ends by their names, if any."""
    columns = [column for column in table.columns if column.may_be_ids and table.has_header]
    pairs = headings.pairs([column.name for column in columns])
    return [columns[pairs[0].source], columns[pairs[0].target]] if pairs else []


def _are_plain(ends: list[Column]) -> bool:
    """As `src` and `dst` are, or `id_1` and `id_2`. A node may well have a `phone1` and a `phone2`."""
    is_bare = (headings.is_id(end.name) and not names.subject(end.name) for end in ends)
    return bool(ends) and (all(names.is_plain_end(end.name) for end in ends) or all(is_bare))


def _key(table: Sample) -> Column | None:
    ends = _named_ends(table)
    columns = [column for column in table.columns if column.may_be_ids and column not in ends]
    if _are_plain(ends):
        return None
    own = [
        column
        for column in columns
        if names.is_plain_id(column.name)
        or (headings.is_id(column.name) and names.mentions(column.name, table.name))
    ]
    # A few repeats under such a name are a fault in the data, which the build will name.
    for column in own:
        if column.is_unique or (names.is_plain_id(column.name) and len(column.distinct) > column.rows / 2):
            return column
    first = table.columns[0]
    return first if first in columns and first.is_unique else None


def _found_in(target: Sample, key: Column, tables: Sequence[Sample]) -> pa.Array:
    """The ids of the target's sample, and those of its other rows that some sampled column holds."""
    if target.is_complete:
        return key.distinct
    probes = [column.distinct[:_PROBES] for table in tables for column in table.columns if column.may_be_ids]
    wanted, parts = pa.concat_arrays(probes).unique(), [key.distinct]
    for batch in target.batches([key.name]):
        ids = values.text(batch["0"])
        parts.append(ids.filter(pc.is_in(ids, wanted)))
    return pa.concat_arrays(parts).unique()


def _reference(
    table: Sample, column: Column, keys: dict[Sample, Column], found: dict[Sample, pa.Array]
) -> End:
    is_key = column is keys.get(table)
    if (is_key or column.is_unique) and table.has_header and names.is_plain_id(column.name):
        return End(column)
    ends = _named_ends(table)
    is_end = table.has_header and (names.is_plain_end(column.name) or (column in ends and _are_plain(ends)))
    probes, best, best_score = column.distinct[:_PROBES], End(column), (False, 0.0, 0.0)
    for target, key in keys.items():
        if key is column:
            continue
        hits = pc.is_in(found[target], probes).true_count
        share = hits / max(len(probes), 1)
        is_named = table.has_header and (
            names.mentions(column.name, names.singular(target.name))
            or (column.name == key.name and target.has_header)
        )
        if is_named or is_end:
            passes = share >= 0.5 and (is_end or not column.is_whole or _may_name_nodes(column.name, target))
        elif column.is_whole:
            may_be_id = (
                headings.is_id(column.name) if table.has_header else not is_key or len(table.columns) == 2
            )
            passes = may_be_id and share >= 0.9 and _spreads_over(column, key)
        else:
            passes = share >= 0.8 and hits > 1
        score = (is_named, round(share, 2), hits / max(len(found[target]), 1))
        if passes and score > best_score:
            best, best_score = End(column, target, share), score
    return best


def _may_name_nodes(name: str, target: Sample) -> bool:
    """`user` and `user_id` may; `user_count` does not."""
    return headings.is_id(name) or names.singular(names.subject(name)) == names.singular(target.name).lower()


def _spreads_over(column: Column, key: Column) -> bool:
    """Ratings from 1 to 5 are all among the ids 1 to 1,000, but reach few of them."""
    if key.numbers is None or column.numbers is None:
        return True
    return (
        pc.max(column.numbers).as_py() >= pc.quantile(key.numbers, 0.5)[0].as_py()
        and len(column.distinct) > 1
    )


def _pair(table: Sample, references: list[End]) -> tuple[End, ...]:
    known = {end.column: end for end in references}
    columns, named = [column for column in table.columns if column.may_be_ids], _named_ends(table)
    likely = [one for one in columns if one in known or (table.has_header and headings.is_id(one.name))]
    if _are_plain(named) or (named and (len(likely) < 2 or set(named) <= set(likely))):
        return tuple(known.get(column, End(column)) for column in named)
    sides = {headings.side(end.column.name): end for end in reversed(references)}
    if 0 in sides and 1 in sides:
        return sides[0], sides[1]
    for index, first in enumerate(references):
        for second in references[index + 1 :]:
            if first.target is second.target:
                return first, second
    if len(references) >= 2:
        return tuple(references[:2])
    # Otherwise the missing ends are columns that look like ids, or else the first two.
    if len(likely) < 2:
        likely = [column for column in table.columns[:2] if column in columns]
        # A first column that almost never repeats is a flawed key, not one end of many edges.
        if len(likely) < 2 or (len(table.columns) > 2 and len(likely[0].distinct) > 0.9 * likely[0].rows):
            return ()
    return tuple(known.get(column, End(column)) for column in likely[:2])
