"""Numbering the nodes of a type, and finding the numbers of raw ids.

Nodes are numbered in the order of their table's rows. A type that only edges name is numbered in the
order of its ids.
"""

import functools
from collections.abc import Mapping, Sequence

import pyarrow as pa

from ..errors import InputError
from ..wording import option
from .bad_data import REPEATED, Findings, first_rows, shown, spelled
from .doubts import refuse_lookalikes, refuse_totals
from .engine import Table
from .keys import distinct, with_keys
from .sources import Opened
from .tables.files import ORIGIN
from .tables.reading import common_type

NODE, KEY = "node", "key"


class Nodes:
    """`table` has each node's unique KEY and its NODE number, in order. Ids are written as `id_type`."""

    def __init__(self, table: Table, stored: pa.DataType) -> None:
        self.table = table.number(NODE)
        self.key_type = table.schema.field(KEY).type
        self.id_type = stored if pa.types.is_integer(stored) else self.key_type

    @functools.cached_property
    def _by_key(self) -> Table:
        return self.table.select({KEY: KEY, NODE: NODE})

    @functools.cached_property
    def _by_number(self) -> Table:
        """Text ids read as numbers, so that 7 finds `007`. If two would be the same, they stay text."""
        numbered = with_keys(self._by_key, "whole", KEY, pa.int64(), "").drop_nulls(["whole"])
        is_unique = distinct(numbered, ["whole"]).rows == numbered.rows
        return numbered.select({KEY: "whole", NODE: NODE}) if is_unique else self._by_key

    def find(self, table: Table, column: str, name: str, what: str) -> Table:
        """Adds `name`: the number of the node whose raw id is in `column`, or null. Lists give lists."""
        stored = table.schema.field(column).type
        is_number = pa.types.is_integer(stored) or pa.types.is_floating(stored)
        index = self._by_number if is_number and self.key_type == pa.string() else self._by_key
        keyed = with_keys(table, f"{name}_key", column, index.schema.field(KEY).type, what)
        return keyed.lookup(index, {f"{name}_key": KEY}, {name: NODE})


def listed_nodes(type_name: str, opened: Opened, table: Table, findings: Findings, keep_first: bool) -> Nodes:
    table = with_keys(table, KEY, "raw0", opened.key_type("raw0"), opened.describe("raw0"))
    table = findings.drop(type_name, table, [(KEY, "the id is null")], opened.ids)
    table = _without_repeats(type_name, opened, table, KEY, findings, keep_first)
    if opened.source.format == "csv":
        refuse_totals(table, KEY, findings.inputs)
    return Nodes(table, table.schema.field("raw0").type)


def inferred_nodes(type_name: str, ends: Sequence[tuple[Opened, Table, str]], findings: Findings) -> Nodes:
    """From every edge column that names the type. Numbers become text if any of the columns is text."""
    kinds = {opened.key_type(raw) for opened, _, raw in ends}
    kind = pa.string() if pa.string() in kinds else pa.int64()
    first, *others = (
        with_keys(table, KEY, raw, kind, opened.describe(raw)).select({KEY: KEY})
        for opened, table, raw in ends
    )
    for other in others:
        first = first.followed_by(other)
    stored = common_type(table.schema.field(raw).type for _, table, raw in ends)
    ids = distinct(first, [KEY]).select({KEY: KEY}).sort(KEY)
    if kind == pa.string():
        refuse_lookalikes(type_name, ids, KEY, has_numbers=len(kinds) > 1)
    for opened, table, raw in ends:
        if opened.source.format == "csv":
            refuse_totals(table, raw, findings.inputs)
    return Nodes(ids, stored or kind)


def joined_to(
    nodes: Nodes,
    type_name: str,
    opened: Opened,
    table: Table,
    values: Mapping[str, str],
    findings: Findings,
    keep_first: bool,
) -> Table:
    """A further table of the type, with a row for each node. A node that it lacks gets nulls."""
    table = nodes.find(table, "raw0", NODE, opened.describe("raw0"))
    causes = [("raw0", "the id is null"), (NODE, "the first table of this type lacks the id")]
    table = findings.drop(type_name, table, causes, opened.ids)
    table = _without_repeats(type_name, opened, table, NODE, findings, keep_first)
    bring = {name: name for name in (ORIGIN, *values.values())}
    return nodes.table.select({NODE: NODE}).lookup(table, {NODE: NODE}, bring)


def _without_repeats(
    type_name: str, opened: Opened, table: Table, key: str, findings: Findings, keep_first: bool
) -> Table:
    table = table.first_of_each(key, "first")
    if keep_first:
        return findings.drop(type_name, table, [("first", REPEATED)], opened.ids)
    if repeats := table.rows - table.drop_nulls(["first"]).rows:
        repeated = first_rows(table, "first", [None], key)[0][key]
        rows = first_rows(table, key, [repeated], "raw0")[:2]
        places = " and ".join(spelled(findings.inputs.place(row[ORIGIN])) for row in rows)
        more = f" ({repeats:,} rows repeat an id)" * (repeats > 1)
        raise InputError(
            f"node type {type_name!r} has the id {shown(rows[0]['raw0'])} twice: {places}{more}; "
            f"remove the repeats, or keep the first of each with {option('keep_first', True)}"
        )
    return table
