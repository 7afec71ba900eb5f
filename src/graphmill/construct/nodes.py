"""Numbering the nodes of a type, and finding the numbers of raw ids.

Nodes are numbered in the order of their table's rows. A type that only edges name is numbered in the
order of its ids.
"""

import functools
import operator
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from ..graph.id_draws import id_hashes
from ..wording import option
from .bad_data import REPEATED, Findings, first_rows, shown, spelled
from .by_position import INPUT_ROW
from .engine import Table
from .keys import chained, distinct, tidied, with_column, with_keys, with_only
from .plan import NodeTable
from .sources import Opened, value_columns
from .suspect_ids import refuse_lookalikes, refuse_totals
from .tables.files import ORIGIN
from .tables.reading import common_type
from .transforms.values import is_number

NODE, KEY, HASH = "node", "key", "hash"
Scan = tuple[NodeTable, Opened, Table]
End = tuple[Opened, Table, str]  # a table, and its column of raw ids


class Nodes:
    """`table` has each node's unique KEY and its NODE number, in order. Ids are written as `id_type`."""

    def __init__(self, table: Table, stored: pa.DataType) -> None:
        self.table = table.number(NODE)
        self.key_type = table.schema.field(KEY).type
        self.id_type = stored if pa.types.is_integer(stored) else self.key_type

    @functools.cached_property
    def _by_key(self) -> Table:
        return with_only(self.table, KEY, NODE)

    @functools.cached_property
    def _by_number(self) -> Table:
        """Text ids read as numbers, so that 7 finds `007`. If two would be the same, they stay text."""
        numbered = with_keys(self._by_key, "whole", KEY, pa.int64(), "").drop_nulls(["whole"])
        is_unique = distinct(numbered, ["whole"]).rows == numbered.rows
        return numbered.select({KEY: "whole", NODE: NODE}) if is_unique else self._by_key

    @functools.cached_property
    def _by_tidy_key(self) -> Table | None:
        """So that `1.0` finds `1`, and `1` finds `1.0`, unless both are nodes."""
        tidy = with_column(self._by_key, "tidy", pa.string(), [KEY], _tidied).select(
            {KEY: "tidy", NODE: NODE}
        )
        return tidy if distinct(tidy, [KEY]).rows == tidy.rows else None

    @functools.cached_property
    def hashes(self) -> Table:
        """HASH for each node, in order."""
        return with_column(self._by_key, HASH, pa.int64(), [KEY], _hashes)

    def find(self, table: Table, column: str, name: str, what: str) -> Table:
        """Adds `name`: the number of the node whose raw id is in `column`, or null. Lists give lists."""
        stored = table.schema.field(column).type
        index = self._by_number if is_number(stored) and self.key_type == pa.string() else self._by_key
        keyed = with_keys(table, f"{name}_key", column, index.schema.field(KEY).type, what)
        found = keyed.lookup(index, {f"{name}_key": KEY}, {name: NODE})
        is_text = stored == pa.string() == self.key_type
        if not (is_text and found.fold([column, name], _misses_a_number, operator.or_) and self._by_tidy_key):
            return found
        missed = with_column(found, "missed", pa.string(), [column, name], _tidied_if_missed)
        again = missed.lookup(self._by_tidy_key, {"missed": KEY}, {"again": NODE})
        either = with_column(again, "either", pa.int64(), [name, "again"], _either)
        return either.select({**{one: one for one in found.schema.names}, name: "either"})


def _tidied(batch: pa.RecordBatch) -> pa.Array:
    return tidied(batch[0])


def _misses_a_number(batch: pa.RecordBatch) -> bool:
    if not batch[1].null_count:
        return False
    return pc.match_substring_regex(batch[0].filter(batch[1].is_null()), r"^-?\d[\d.e+]*$").true_count > 0


def _tidied_if_missed(batch: pa.RecordBatch) -> pa.Array:
    is_missed = batch[1].is_null()
    return pc.replace_with_mask(
        pa.nulls(len(batch), pa.string()), is_missed, tidied(batch[0].filter(is_missed))
    )


def _either(batch: pa.RecordBatch) -> pa.Array:
    return pc.coalesce(*batch.columns)


def _hashes(batch: pa.RecordBatch) -> pa.Array:
    texts = (tidied(batch[0]) if batch[0].type == pa.string() else batch[0].cast(pa.string())).view(
        pa.binary()
    )
    return pa.array(id_hashes(texts.to_numpy(zero_copy_only=False)).view("int64"))


def listed_nodes(
    planned: NodeTable, opened: Opened, table: Table, findings: Findings, keep_first: bool
) -> Nodes:
    table = with_keys(table.number(INPUT_ROW), KEY, "raw0", opened.key_type("raw0"), opened.describe("raw0"))
    table = findings.usable(planned, opened, table, [(KEY, "the id is null")])
    table = _without_repeats(planned, opened, table, KEY, findings, keep_first)
    if opened.source.format == "csv":
        refuse_totals(table, KEY, findings.inputs)
    return Nodes(table, table.schema.field("raw0").type)


def pooled_nodes(type_name: str, listing: Sequence[End], ends: Sequence[End], findings: Findings) -> Nodes:
    """The ids of some node tables as they first appear, then the others in some edge columns, sorted."""
    every = [*listing, *ends]
    kinds = {opened.key_type(raw) for opened, _, raw in every}
    kind = pa.string() if pa.string() in kinds else pa.int64()  # numbers become text if any column is text
    parts = [_keys(listing, kind).drop_nulls([KEY])] if listing else []
    if ends:
        parts.append(distinct(_keys(ends, kind), [KEY]).select({KEY: KEY}).sort(KEY))
    ids = chained(parts)
    if listing:
        ids = ids.first_of_each(KEY, "first").drop_nulls(["first"]).select({KEY: KEY})
    if kind == pa.string():
        refuse_lookalikes(type_name, ids, KEY, has_numbers=len(kinds) > 1)
    for opened, table, raw in every:
        if opened.source.format == "csv":
            refuse_totals(table, raw, findings.inputs)
    return Nodes(ids, common_type(table.schema.field(raw).type for _, table, raw in every) or kind)


def _keys(ends: Sequence[End], kind: pa.DataType) -> Table:
    keyed = (with_keys(table, KEY, raw, kind, opened.describe(raw)) for opened, table, raw in ends)
    return chained(with_only(table, KEY) for table in keyed)


def joined_to(
    nodes: Nodes, planned: NodeTable, opened: Opened, table: Table, findings: Findings, keep_first: bool
) -> Table:
    """A further table of the type, with a row for each node. A node that it lacks gets nulls."""
    table = nodes.find(table, "raw0", NODE, opened.describe("raw0"))
    causes = [("raw0", "the id is null"), (NODE, "the first table of this type lacks the id")]
    table = findings.usable(planned, opened, table, causes)
    table = _without_repeats(planned, opened, table, NODE, findings, keep_first)
    bring = {name: name for name in (ORIGIN, *value_columns(planned).values())}
    return with_only(nodes.table, NODE).lookup(table, {NODE: NODE}, bring)


def _without_repeats(
    planned: NodeTable, opened: Opened, table: Table, key: str, findings: Findings, keep_first: bool
) -> Table:
    table = table.first_of_each(key, "first")
    if keep_first:
        return findings.drop(planned.type, table, [("first", REPEATED)], opened.ids, value_columns(planned))
    if repeats := table.rows - table.drop_nulls(["first"]).rows:
        repeated = first_rows(table, "first", [None], key)[0][key]
        rows = first_rows(table, key, [repeated], "raw0")[:2]
        places = " and ".join(spelled(findings.inputs.place(row[ORIGIN])) for row in rows)
        more = f" ({repeats:,} rows repeat an id)" if repeats > 1 else ""
        raise InputError(
            f"node type {planned.type!r} has the id {shown(rows[0]['raw0'])} twice: {places}{more}; "
            f"remove the repeats, or keep the first of each with {option('keep_first', True)}"
        )
    return table
