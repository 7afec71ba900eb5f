"""The rows of an edge type: its tables one after another, with both ends turned into node numbers."""

import functools
import itertools
from collections.abc import Mapping, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ..errors import InputError
from .bad_data import Findings
from .by_position import INPUT_ROW
from .engine import Table
from .keys import chained, with_column, with_copies
from .nodes import HASH, NODE, Nodes
from .plan import EdgeTable, PlannedTable
from .sources import Opened, value_columns
from .tables.files import FAULT, ORIGIN
from .tables.reading import common_type
from .transforms.values import text

SRC, DST = "src", "dst"
GIVEN_ENDS = ("given_src", "given_dst")  # as in the input, also in a flipped copy


def edge_rows(
    planned: EdgeTable, scans: Sequence[tuple[Opened, Table]], nodes: Mapping[str, Nodes], findings: Findings
) -> Table:
    values = value_columns(planned)
    kinds = {
        ours: _one_type(planned, theirs, [table.schema.field(ours).type for _, table in scans])
        for theirs, ours in values.items()
    }
    causes = [
        ("raw0", "an id is null"),
        ("raw1", "an id is null"),
        (SRC, "the source is no node"),
        (DST, "the destination is no node"),
    ]
    tables = []
    for source, (opened, table) in zip(planned.sources, scans, strict=True):
        table = table.number(INPUT_ROW)
        if optional := list(itertools.compress(opened.ids, source.optional)):
            table = with_column(table, "is_edge", pa.bool_(), [FAULT, *optional], _is_edge).drop_nulls(
                ["is_edge"]
            )
        table = nodes[planned.src_type].find(table, "raw0", SRC, opened.describe("raw0"))
        table = nodes[planned.dst_type].find(table, "raw1", DST, opened.describe("raw1"))
        table = findings.usable(planned, opened, table, causes)
        tables.append(_converted(table, kinds, planned.where))
    return with_copies(chained(tables), dict(zip(GIVEN_ENDS, (SRC, DST), strict=True)))


def _is_edge(batch: pa.RecordBatch) -> pa.Array:
    """Null for a row that lacks an optional end. A malformed row is left for the usual check."""
    fault, *ends = batch.columns
    is_lacking = functools.reduce(pc.or_, (end.is_null(nan_is_null=True) for end in ends))
    return pc.if_else(pc.and_(is_lacking, fault.is_null()), None, True)


def ends_of(planned: PlannedTable) -> list[tuple[str, str]]:
    """The type and the column of each node number in a row: a node's own, or an edge's two."""
    if isinstance(planned, EdgeTable):
        return list(zip((planned.src_type, planned.dst_type), GIVEN_ENDS, strict=True))
    return [(planned.type, NODE)]


def with_hashes(table: Table, planned: PlannedTable, nodes: Mapping[str, Nodes]) -> Table:
    """Adds HASH: the sum of the hashes of those nodes' ids."""
    for node_type, column in ends_of(planned):
        table = table.gather(nodes[node_type].hashes, column, f"{column}_hash", HASH)
    return with_column(table, HASH, pa.int64(), [f"{column}_hash" for _, column in ends_of(planned)], _sum)


def _sum(batch: pa.RecordBatch) -> pa.Array:
    return functools.reduce(pc.add, batch.columns)  # which wraps around


def with_flipped_copies(table: Table) -> Table:
    return table.followed_by(with_copies(table, {SRC: DST, DST: SRC}))


def _one_type(planned: EdgeTable, name: str, kinds: list[pa.DataType]) -> pa.DataType:
    """Numbers from Parquet meet those from CSV as text, which loses nothing."""
    if (kind := common_type(kinds)) is None and any(map(pa.types.is_list, kinds)):
        spelled = " and ".join(dict.fromkeys(map(str, kinds)))
        raise InputError(f"{planned.where}: the tables of {planned.type} have {name!r} as {spelled}")
    return pa.string() if kind is None else kind


def _cast(kind: pa.DataType, where: str, batch: pa.RecordBatch) -> pa.Array:
    try:
        # A whole float keeps its ".0", as it has in a CSV file and as a category.
        return text(batch[0]) if kind == pa.string() else batch[0].cast(kind)
    except pa.ArrowInvalid as error:
        cause = f"the tables of this edge type differ in a column's type ({error})"
        raise InputError(f"{where}: {cause}") from None


def _converted(table: Table, kinds: Mapping[str, pa.DataType], where: str) -> Table:
    changed = {name: f"{name}_cast" for name, kind in kinds.items() if table.schema.field(name).type != kind}
    for name, new in changed.items():
        table = with_column(table, new, kinds[name], [name], functools.partial(_cast, kinds[name], where))
    return table.select({name: changed.get(name, name) for name in (SRC, DST, ORIGIN, INPUT_ROW, *kinds)})
