"""An edge list as a graph whose edges never are in memory together."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...graph.build import sides
from ...graph.ids import IdColumn
from ...graph.record import Record
from ...graph.stored import Budget, StoredArray
from ...graph.streamed import StreamedGraph, StreamedTopology, id_bytes, vertex_budget
from ...runtime.arrays import Array
from ...runtime.phases import notice
from ..formats import edge_list
from ..options import ReadOptions
from ..tables.blocks import TextFile
from ..tables.id_fields import IdColumns
from ..tables.layout import find_layout
from .rows import listing_of, symmetrized
from .spill import Spill, distinct_ids, in_order, numbered

_BYTES_PER_PARSER = 32 << 20
_EXACT_IN_FLOATS = 10**15
_ODD = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class SpilledEdges:
    ends: list[Spill]
    ids: IdColumn  # distinct, in any order
    weights: Spill | None = None
    columns: dict[str, StoredArray] = field(default_factory=dict)
    directed: bool = True
    last_on_left: int | None = None  # the greatest id of a bipartite graph's first side
    is_table: bool = False  # in memory, a table becomes a graph before it is merged


def _stored(parts: Iterable[Array], dtype: Any) -> StoredArray:
    column = StoredArray.scratch(dtype)
    for part in parts:
        column.append(part)
    return column


def mention_dropped(path: Path, names: list[str]) -> None:
    if names:
        listed = ", ".join(map(repr, names))
        notice(f"{path}: under a memory limit only columns of numbers are kept, so not {listed}")


def _has_long_integers(column: Spill) -> bool:
    parts: Iterator[Any] = map(edge_list.typed, column.parts())
    return any(
        part.dtype.kind == "i" and (abs(part.astype(float)) >= _EXACT_IN_FLOATS).any() for part in parts
    )


def _numeric_columns(path: Path, others: dict[str, tuple[Spill, bool]]) -> dict[str, StoredArray]:
    kept, dropped = {}, []
    for name, (column, is_named) in others.items():
        kinds = {"" if part is None else part.dtype.kind for part in map(edge_list.typed, column.parts())}
        if kinds <= {"i", "f"} and not (len(kinds) > 1 and _has_long_integers(column)):
            parts: Iterator[Any] = map(edge_list.typed, column.parts())
            kept[name] = _stored(parts, np.float64 if "f" in kinds else np.int64)
        elif is_named or kinds != {""}:
            dropped.append(name)
    mention_dropped(path, dropped)
    return kept


def spill_text(path: Path, options: ReadOptions, budget: Budget) -> SpilledEdges:
    file = TextFile(path, options.encoding)
    layout = find_layout(file, options)
    comments, ids = [line.text for line in layout.comments], IdColumns(file, 2, Spill)
    weights = None
    others: dict[str, tuple[Spill, bool]] = {}
    if layout.width:
        weights, others = edge_list.scan_columns(
            file, layout, options, ids, Spill, budget.spare // _BYTES_PER_PARSER
        )
    ends, left = ids.columns, None
    edge_list.check_declared_count(file, comments, ends[0].rows)
    if edge_list.is_bipartite(comments):
        extremes = [np.array([0] if end.has_text else end.extremes, np.int64) for end in ends]
        left = ends[1].shift = edge_list.separate_sides(file, extremes, comments)
    if edge_list.is_directed(comments):
        firsts = {
            name: next(iter(column.parts()), None)
            for name, (column, _) in others.items()
            if name.lower() == "type"
        }
        edge_list.mention_gephi(
            path, {name: edge_list.typed(part) for name, part in firsts.items() if part is not None}
        )
    (distinct,) = ids.checked([distinct_ids(ends, budget)])
    return SpilledEdges(
        ends, distinct, weights, _numeric_columns(path, others), edge_list.is_directed(comments), left
    )


def _is_doubled(sources: StoredArray, targets: StoredArray) -> bool:
    """Whether each pair is listed as often as its reverse, by sums of hashes that ignore the order."""
    sums, upward = np.zeros(2, np.uint64), 0
    for ends in zip(sources.batches(1 << 14), targets.batches(1 << 14), strict=True):
        upward += int(np.count_nonzero(ends[0] < ends[1]))
        for side in (0, 1):
            mixed = (ends[side].astype(np.uint64) << 32 ^ ends[1 - side].astype(np.uint64)) * _ODD
            sums[side : side + 1] += ((mixed ^ mixed >> 29) * _ODD).sum()
    return upward > 0 and bool(sums[0] == sums[1])


def _listed_by_source(
    columns: list[StoredArray], vertices: int, budget: Budget, directed: bool
) -> list[StoredArray]:
    offsets, listed = listing_of(columns, vertices, budget, directed, None, False)
    size, count = budget.batch(16), int(offsets[-1])
    arcs = (np.arange(first, min(first + size, count)) for first in range(0, count, size))
    return [_stored((np.searchsorted(offsets, part, "right") - 1 for part in arcs), listed[0].dtype), *listed]


def build(path: Path, edges: SpilledEdges, merge: str | None, budget: Budget) -> StreamedGraph:
    """It takes the columns out of `edges`, so that each file is freed as soon as it has been sorted."""
    ids, names, weighted = in_order(edges.ids), list(edges.columns), edges.weights is not None
    left, rows, edges.ids = vertex_budget(budget, len(ids), id_bytes(ids.column)), edges.ends[0].rows, None
    columns = numbered(edges.ends, ids, budget)
    columns += [_stored(edges.weights.parts(), np.float64)] if edges.weights else []
    columns += [edges.columns.pop(name) for name in names]
    directed, edges.weights = edges.directed and not merge, None
    sorting = left.holding(8 * len(ids), "sorting the edges")
    if merge and edges.is_table:
        columns = _listed_by_source(columns, len(ids), sorting, edges.directed)
    elif not (merge or edges.directed or edges.is_table) and _is_doubled(*columns[:2]):
        edge_list.mention_doubling(path)
    offsets, (targets, *values) = listing_of(columns, len(ids), sorting, directed, merge, weighted)
    weights, arcs = values[:weighted], [targets]
    if not directed:
        offsets, arcs = symmetrized(offsets, [targets, *weights], sorting)
    vertex_columns = {}
    if edges.last_on_left is not None:
        on_left = int(np.searchsorted(ids.values, edges.last_on_left, side="right"))
        vertex_columns = sides(on_left, len(ids) - on_left)
    return StreamedGraph(
        StreamedTopology(offsets, arcs[0], directed, len(targets), None),
        ids,
        weights[0] if weighted else None,
        vertex_columns,
        dict(zip(names, values[weighted:], strict=True)),
        (Record("undirected", {"merge": merge}, 0.0, {"merged_edges": rows - len(targets)}),)
        if merge
        else (),
        left,
        arcs[-1] if weighted else None,
    )
