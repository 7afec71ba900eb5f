"""Each part as a graph of its own, with the user's ids and columns, and maps back to the whole."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ....graph.build import EdgeList
from ....graph.columns import rows_of, rows_of_each
from ....graph.csr import offsets_of
from ....graph.edge_order import InputRows
from ....graph.graph import Graph
from ....graph.grouping import Grouping, take
from ....graph.hetero import HeteroGraph
from ....graph.ids import Ids
from ....graph.stored import StoredArray
from ....graph.streamed import StreamedGraph, StreamedTopology
from ....io.external.rows import ordered_listing, symmetrized
from ....io.external.sorting import Records
from ....io.formats.store_sections import CopiedSection
from ....runtime.arrays import Array, index_dtype
from .source import Column, Source

OWNER, POSITION, EDGE = "owner_part", "global_position", "global_edge"


def piece_of(source: Source, owners: Array, vertices: Array, edges: Array) -> Graph:
    """`vertices` and `edges` ascend, and the ends of the edges are among the vertices."""
    local = np.empty(source.vertices, index_dtype(len(vertices)))
    local[vertices] = np.arange(len(vertices))
    sources, targets = (take(local, take(ends, edges)) for ends in source.ends)
    rows = source.graph.topology.edge_order and InputRows()

    def cut_out(whole: Graph) -> Graph:
        columns = rows_of_each(whole.vertex_columns, vertices), rows_of_each(whole.edge_columns, edges)
        weights = None if whole.weights is None else whole.weights[edges]
        ids = Ids(whole.id_index.take(vertices))
        return EdgeList(ids, sources, targets, weights, *columns[::-1], whole.directed, rows=rows).build()

    graph = source.graph
    piece = graph.derived_by(cut_out) if isinstance(graph, HeteroGraph) else cut_out(graph)
    return piece.with_lineage(graph.lineage).with_columns(
        vertex={OWNER: owners[vertices], POSITION: vertices.astype(np.int64)},
        edge={EDGE: edges.astype(np.int64)},
    )


def _readable(column: Any) -> StoredArray | None:
    """An edge column under a memory limit, if it has one number for each edge."""
    if isinstance(column, StoredArray):
        return column
    section, data = column.section, column.data
    if (
        section["encoding"] != "raw"
        or len(section["shape"]) != 1
        or np.dtype(section["dtype"]).kind not in "biuf"
    ):
        return None
    dtype = np.dtype(section["dtype"])
    return StoredArray(data.checked().file, data.offset, len(data) // dtype.itemsize, dtype)


def losses_of(source: Source) -> list[str]:
    """What a part would lack of its graph."""
    graph = source.graph
    taken = [OWNER, POSITION] & graph.vertex_columns.keys() | [EDGE] & graph.edge_columns.keys()
    losses = [f"the graph's column {name!r}, whose name a part needs" for name in sorted(taken)]
    if isinstance(graph, HeteroGraph):
        negatives = graph.held_edge_columns.named("negatives")
        losses += [f"those hard negatives in {name!r} that lie in other parts" for name in negatives]
    if source.budget:
        unread = [name for name, column in graph.edge_columns.items() if _readable(column) is None]
        losses += [f"the edge column {name!r} under a memory limit" for name in unread]
    return losses


def _held_rows(source: Source, name: str, is_held: Array) -> Any:
    """Of a vertex column under a memory limit. A large one goes from file to file."""
    columns = source.graph.held_vertex_columns
    copy, size = getattr(columns, "copies", {}).get(name), 8 * source.batch
    if not isinstance(copy, CopiedSection) or copy.section["encoding"] != "raw" or len(copy.data) <= size:
        return rows_of(columns[name], np.flatnonzero(is_held))
    width, out = len(copy.data) // source.vertices, StoredArray.scratch(np.uint8)
    for first in range(0, source.vertices, step := max(size // width, 1)):
        rows = copy.data[first * width : (first + step) * width].reshape(-1, width)
        out.append(rows[is_held[first : first + step]].reshape(-1))
    return CopiedSection(copy.section | {"shape": [len(out) // width, *copy.section["shape"][1:]]}, out)


class _Window(StoredArray):
    def __init__(self, whole: StoredArray, first: int, last: int) -> None:
        super().__init__(whole.file, whole.offset + first * whole.itemsize, last - first, whole.dtype)


class Pieces:
    """A part has the vertices that it owns, its edges, and their ends.

    `assignment` has each edge's part; if it is None, an edge is in the parts that own its ends.
    """

    def __init__(self, source: Source, owners: Array, assignment: Column | None, parts: int) -> None:
        self._source, self._owners, self._assignment = source, owners, assignment
        by_owner = Grouping(owners, parts)
        self._owned, self._owned_offsets = by_owner.order(), by_owner.offsets
        self._names, carried = self._carried() if source.budget else ([], [])
        dtypes = [np.int32, np.int64, *(column.dtype for column in carried)]
        self._offsets, self._columns = source.grouped(lambda: self._records(carried), dtypes, parts)

    def _carried(self) -> tuple[list[str], list[Column]]:
        """What is sorted along with the edges, since on disk it cannot be looked up."""
        graph = self._source.graph
        columns = {name: _readable(column) for name, column in graph.edge_columns.items()}
        kept = {name: column for name, column in columns.items() if column is not None}
        return list(kept), [
            *self._source.ends,
            *kept.values(),
            *([] if graph.weights is None else [graph.weights]),
        ]

    def _records(self, carried: Sequence[Column]) -> Iterator[Records]:
        first, keys = 0, self._source.ends if self._assignment is None else [self._assignment]
        for batch in self._source.batches([*keys, *carried], "sorting edges by part"):
            parts, rows = batch[0], np.arange(len(batch[0]))
            if self._assignment is None:
                both = np.column_stack([take(self._owners, ends) for ends in batch[:2]]).reshape(-1)
                is_held = np.ones(len(both), np.bool_)
                is_held[1::2] = both[::2] != both[1::2]
                parts, rows = both[is_held], np.flatnonzero(is_held) >> 1
            yield [parts, rows + first, *(column[rows] for column in batch[len(keys) :])]
            first += len(batch[0])

    def piece(self, part: int) -> Graph:
        first, last = self._offsets[part : part + 2].tolist()
        is_held = np.zeros(self._source.vertices, np.bool_)
        is_held[self._owned[self._owned_offsets[part] : self._owned_offsets[part + 1]]] = True
        if self._source.budget:
            return self._streamed(is_held, [_Window(column, first, last) for column in self._columns])
        edges = self._columns[0][first:last]
        for ends in self._source.ends:
            is_held[take(ends, edges)] = True
        return piece_of(self._source, self._owners, np.flatnonzero(is_held), edges)

    def _streamed(self, is_held: Array, columns: list[StoredArray]) -> Graph:
        source, graph, (edges, sources, targets, *values) = self._source, self._source.graph, columns
        assert source.budget
        for ends in source.batches([sources, targets], "finding a part's vertices"):
            is_held[ends[0]] = is_held[ends[1]] = True
        vertices = np.flatnonzero(is_held)
        local = np.cumsum(is_held, dtype=index_dtype(len(vertices))) - 1
        edge_order = None
        if graph.topology.edge_order:
            rows, targets, edge_order = ordered_listing(
                sources, targets, source.vertices, source.budget, graph.directed
            )
            offsets = offsets_of(np.diff(rows)[vertices])
        else:
            offsets = offsets_of(source.counts(sources, source.vertices)[vertices])
        numbered = (local[ends] for (ends,) in source.batches([targets], "numbering"))
        arcs = [source.column(numbered, len(targets), local.dtype)]
        if not graph.directed:
            offsets, arcs = symmetrized(offsets, arcs, source.budget)
        held = {name: _held_rows(source, name, is_held) for name in graph.vertex_columns}
        return StreamedGraph(
            StreamedTopology(offsets, arcs[0], graph.directed, len(edges), None, edge_order),
            Ids(graph.id_index.take(vertices)),
            None if graph.weights is None else values.pop(),
            held | {OWNER: self._owners[vertices], POSITION: vertices},
            dict(zip(self._names, values, strict=True)) | {EDGE: edges},
            (),
            source.budget,
        )
