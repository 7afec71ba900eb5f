"""From edges on disk to rows on disk, in exactly the order that `graph.build` gives them in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from ...graph.csr import make_csr, offsets_of
from ...graph.derive import disagreement, merged_column, merged_weights, without_repeats
from ...graph.edge_order import EdgeOrder
from ...graph.stored import Budget, StoredArray
from ...graph.streamed import StreamedGraph, StreamedTopology
from ...runtime.arrays import Array, index_dtype
from .sorting import Batches, Records, Sorted, batch_size, batches_of, runs, written


def arcs_of(offsets: Array, columns: Sequence[StoredArray], size: int) -> Iterator[Records]:
    """Each arc's row, and then its values in `columns`, of which the first is its target."""
    for low, high in pairwise(runs(offsets, size).tolist()):
        for first in range(offsets[low], offsets[high], size):
            last = min(first + size, offsets[high])
            counts = np.diff(np.clip(offsets[low : high + 1], first, last))
            rows = np.repeat(np.arange(low, high, dtype=columns[0].dtype), counts)
            yield [rows, *(column[first:last] for column in columns)]


@dataclass
class Merging:
    """`disagreements` gets an edge's ends and two of its values, for each column that cannot be merged."""

    how: str | None
    weighted: bool
    disagreements: dict[int, tuple[list[int], str]] = field(default_factory=dict)

    def merged(self, values: Records, kept_as: Array, is_first: Array) -> Records:
        if self.weighted:
            weights, values = [merged_weights(values[0], kept_as, is_first, self.how)], values[1:]
        else:
            weights = [np.bincount(kept_as).astype(np.float64)] if self.how == "sum" else []
        return [*weights, *(merged_column(column, kept_as, is_first, self.how) for column in values)]

    def batches(self, edges: Sorted, degrees: Array) -> Iterator[Records]:
        for sources, targets, *values in edges.batches(whole_groups=True):
            low, high = int(sources[0]), int(sources[-1]) + 1
            rows = make_csr(edges.offsets[low : high + 1] - edges.offsets[low], targets)
            distinct, kept_as, is_first = without_repeats(rows, len(degrees))
            degrees[low:high] = distinct.degrees()
            for place, column in enumerate([] if self.how else values):
                if place not in self.disagreements and (found := disagreement(column, kept_as, is_first)):
                    self.disagreements[place] = (
                        [end[is_first][found[0]] for end in (sources, targets)],
                        found[1],
                    )
            yield [distinct.neighbors, *self.merged(values, kept_as, is_first)]


def listing_of(
    edges: list[StoredArray], vertices: int, budget: Budget, directed: bool, merging: Merging | None
) -> tuple[Array, list[StoredArray]]:
    """`edges` are sources, targets, perhaps weights, and other columns; the list is emptied, to free them.

    Returns the offsets of each edge once, by source, and the columns after the first in that order.
    """
    dtypes = [column.dtype for column in edges]
    size = batch_size(budget, dtypes)

    def batches() -> Iterator[Records]:
        for one, other, *values in batches_of(edges, size):
            yield (
                [one, other, *values]
                if directed
                else [np.minimum(one, other), np.maximum(one, other), *values]
            )

    by_source = Sorted(batches, dtypes, vertices, size)
    edges.clear()
    if merging is None:
        return by_source.offsets, written((records[1:] for records in by_source.batches()), dtypes[1:])
    longest = int(np.diff(by_source.offsets).max(initial=0))
    row_bytes = longest * (8 + 2 * sum(dtype.itemsize for dtype in dtypes))
    budget.require(row_bytes if longest > size else 0, f"merging the {longest:,} edges of one vertex")
    degrees = np.zeros(vertices, dtypes[0])
    merged = merging.merged([np.empty(0, dtype) for dtype in dtypes[2:]], np.empty(0, int), np.empty(0, bool))
    columns = written(merging.batches(by_source, degrees), [dtypes[1], *(column.dtype for column in merged)])
    del by_source
    return offsets_of(degrees), columns


def both_directions(listing: Batches) -> Iterator[Records]:
    """All the mirror arcs come first, as they do within a row."""
    for sources, targets, *values in listing():
        proper = sources != targets
        yield [column[proper] for column in (targets, sources, *values)]
    yield from listing()


def symmetrized(
    offsets: Array, columns: list[StoredArray], budget: Budget
) -> tuple[Array, list[StoredArray]]:
    """Both arcs of each edge of a listing, and a loop once. `columns` are the targets and any values."""
    dtypes = [columns[0].dtype, *(column.dtype for column in columns)]
    size = batch_size(budget, dtypes)
    rows = Sorted(
        lambda: both_directions(lambda: arcs_of(offsets, columns, size)), dtypes, len(offsets) - 1, size
    )
    return rows.offsets, written((records[1:] for records in rows.batches()), dtypes[1:])


def stored_listing(topology: StreamedTopology, size: int) -> list[StoredArray]:
    """The sources and targets of the topology's `listing`."""

    def own_arcs() -> Iterator[Records]:
        for arcs in arcs_of(topology.offsets, [topology.neighbors], size):
            sources, targets = map(topology.positions, arcs)
            own = slice(None) if topology.directed else sources <= targets
            yield [sources[own], targets[own]]

    dtypes = [topology.vertex_dtype] * 2
    in_order = (
        own_arcs()
        if topology.order is None
        else Sorted(own_arcs, dtypes, topology.num_vertices, size).batches()
    )
    listing = written(in_order, dtypes)
    topology.require_consistent(len(listing[0]) == topology.num_edges)
    return listing


def _numbers(count: int, size: int) -> StoredArray:
    ranges = ([np.arange(first, min(first + size, count))] for first in range(0, count, size))
    return written(ranges, [index_dtype(count)])[0]


def ordered_listing(
    sources: StoredArray, targets: StoredArray, vertices: int, budget: Budget, directed: bool
) -> tuple[Array, StoredArray, EdgeOrder]:
    """The offsets and targets of the edges by source, and what lists them in their present order again."""
    size = batch_size(budget, [np.int64] * 2)
    flips = ([one > other] for one, other in batches_of([sources, targets], size))
    is_flipped = None if directed else written(flips, [np.bool_])[0]
    edges = [sources, targets, _numbers(len(sources), size)]
    offsets, (neighbors, listed) = listing_of(edges, vertices, budget, directed, None)
    return offsets, neighbors, EdgeOrder(listed, is_flipped)


def _placed(columns: list[StoredArray], slots: StoredArray, size: int) -> list[StoredArray]:
    """Each column with its item i at `slots[i]`, which are a permutation."""

    def keyed() -> Iterator[Records]:
        return ([records[0] // size, *records] for records in batches_of([slots, *columns], size))

    def in_place(_run: Array, wanted: Array, *values: Array) -> Records:
        order = np.argsort(wanted)
        StreamedTopology.require_consistent(bool((np.diff(wanted[order]) == 1).all()))
        return [column[order] for column in values]

    dtypes = [column.dtype for column in columns]
    in_runs = Sorted(keyed, [slots.dtype, slots.dtype, *dtypes], len(slots) // size + 1, size)
    return written((in_place(*records) for records in in_runs.batches()), dtypes)


def stored_ends(topology: StreamedTopology, size: int) -> list[StoredArray]:
    """The sources and targets of the edges in their order, as positions."""
    ends, order = stored_listing(topology, size), topology.edge_order
    if order and order.edges is not None:
        ends = _placed(ends, order.edges, size)
    if order and order.is_flipped is not None:
        batches = batches_of([order.is_flipped, *ends], size)
        ends = written(
            ([*np.where(flips, pair[::-1], pair)] for flips, *pair in batches), [ends[0].dtype] * 2
        )
    return ends


def row_weights(graph: StreamedGraph) -> StoredArray:
    """The weights, which line up with the edges, moved to line up with the arcs."""
    topology, weights = graph.topology, graph.weights_in_file
    assert isinstance(weights, StoredArray)
    dtypes: list[Any] = [topology.vertex_dtype, np.float64]
    size = batch_size(graph.budget, [*dtypes, dtypes[0]])
    if (listed := topology.edge_order and topology.edge_order.edges) is not None:
        (arc_of_edge,) = _placed([_numbers(len(listed), size)], listed, size)
        (weights,) = _placed([weights], arc_of_edge, size)
    edges = [*stored_listing(topology, size), weights]

    def weighted_rows() -> Iterator[Records]:
        arcs = batches_of(edges, size) if graph.directed else both_directions(lambda: batches_of(edges, size))
        return ([topology.internal_positions(sources), values] for sources, _, values in arcs)

    rows = Sorted(weighted_rows, dtypes, graph.num_vertices, size)
    topology.require_consistent(np.array_equal(rows.offsets, topology.offsets))
    return written((records[1:] for records in rows.batches()), dtypes[1:])[0]
