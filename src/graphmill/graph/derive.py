"""Graphs made from other graphs: undirected, induced, relabelled."""

import dataclasses
from itertools import pairwise

import numpy as np

from ..errors import InputError
from ..runtime.arrays import Array, frozen, index_dtype
from ..runtime.checks import one_of
from ..runtime.intrinsics import prefetch
from ..runtime.jit import kernel
from ..runtime.parallel import parallel
from ..runtime.phases import notice, stopwatch
from ..wording import option
from .build import EdgeList, topology_of
from .columns import differing, rows_of_each
from .csr import Csr, make_csr
from .edge_order import EdgeOrder, InputRows
from .graph import Graph
from .grouping import Grouping, is_sorted, place, slices_for, take
from .ids import Ids
from .induced import induced
from .record import Record
from .streamed import require_whole
from .topology import Topology
from .typed_columns import TypedColumns

MERGES = ("min", "max", "sum", "mean", "first")


@parallel
def _find_repeats(
    own: int, _stop: int, csr: Csr, bounds: Array, tables: Array, kept_as: Array, is_first: Array, ends: Array
) -> None:
    """In one slice of the rows, whose kept arcs are numbered from 0."""
    last_kept, kept = tables[own], 0
    for row in range(bounds[own], bounds[own + 1]):
        row_start = kept
        for arc in range(csr.offsets[row], csr.offsets[row + 1]):
            prefetch(last_kept, csr.neighbors[min(arc + 32, len(kept_as) - 1)])
            earlier = last_kept[csr.neighbors[arc]]
            is_new = earlier < row_start
            kept_as[arc] = last_kept[csr.neighbors[arc]] = kept if is_new else earlier
            is_first[arc] = is_new
            kept += is_new
        ends[row] = kept


def without_repeats(csr: Csr, vertices: int | None = None) -> tuple[Csr, Array, Array]:
    """The first of each set of parallel arcs; for each arc, which of those it became, and if it was first.

    `vertices` is needed if `csr` has only some of the rows.
    """
    arcs, vertices = len(csr.neighbors), vertices or csr.num_rows
    kept_as, is_first = np.empty(arcs, index_dtype(arcs)), np.empty(arcs, np.bool_)
    offsets, slices = np.zeros(csr.num_rows + 1, np.int64), slices_for(arcs, vertices)
    bounds = np.append(csr.offsets.searchsorted(np.arange(slices) * (arcs // slices)), csr.num_rows)
    tables = np.full((slices, vertices), -1, kept_as.dtype)
    _find_repeats(slices, csr, bounds, tables, kept_as, is_first, offsets[1:], grain=1)
    for first, last in pairwise(bounds[1:]):
        kept_as[csr.offsets[first] : csr.offsets[last]] += int(offsets[first])
        offsets[first + 1 : last + 1] += offsets[first]
    distinct = csr if offsets[-1] == arcs else make_csr(offsets, csr.neighbors[is_first])
    return distinct, kept_as, is_first


def merged_column(column: Array, kept_as: Array, is_first: Array, merge: str | None) -> Array:
    """Numbers follow `merge`, and so do times where that means something. The rest keep the first value."""
    kinds = {"min": "iufmM", "max": "iufmM", "sum": "iufm", "mean": "iuf"}.get(merge or "first", "")
    merged = column[is_first]
    if column.dtype.kind not in kinds:
        return merged
    if merge == "mean":
        merged = merged.astype(np.float64, copy=False)
    elif merge == "sum" and column.dtype.kind in "iuf" and column.dtype.itemsize < 8:
        merged = merged.astype(np.float64 if column.dtype.kind == "f" else np.int64)
    combine = np.minimum if merge == "min" else np.maximum if merge == "max" else np.add
    with np.errstate(invalid="ignore", over="ignore"):
        combine.at(merged, kept_as[~is_first], column[~is_first])
    return (merged.T / np.bincount(kept_as)).T if merge == "mean" else merged


def merged_weights(weights: Array, kept_as: Array, is_first: Array, merge: str | None) -> Array:
    merged = merged_column(weights, kept_as, is_first, merge)
    if np.isnan(merged).any():
        raise InputError(f"merging by {merge} would add a weight of inf to one of -inf")
    return merged


def disagreement(column: Array, kept_as: Array, is_first: Array) -> tuple[int, str] | None:
    """A merged edge whose parts differ in `column`, and two of their values; or None."""
    edges = kept_as[~is_first]
    first, later = column[is_first][edges], column[~is_first]
    differs = differing(first, later)
    if not differs.any():
        return None
    at = np.flatnonzero(differs)[:1]
    return int(edges[at[0]]), f"{first[at].tolist()[0]!r} and {later[at].tolist()[0]!r}"


def merge_needed(ends: list[int | str], what: str, values: str) -> str:
    """The message for the edges between two ids, which differ in `what`."""
    choices = ", ".join(option("merge", merge) for merge in MERGES)
    return (
        f"the edges between {ends[0]!r} and {ends[1]!r} differ in {what} ({values}), and become one "
        f"undirected edge; say how to merge them, with one of {choices}"
    )


@kernel
def _number_firsts(slots: Array, kept_as: Array, is_first: Array, edges: Array, is_flipped: Array) -> None:
    """`edges` has a spare place at its end, for the repeats. The kept rows' flags move to the front."""
    count = 0
    for row in range(len(slots)):
        slot = slots[row]
        edges[kept_as[slot] if is_first[slot] else len(edges) - 1] = count
        is_flipped[count] = is_flipped[row]
        count += is_first[slot]


def _order_of_firsts(
    by_source: Grouping, kept_as: Array, is_first: Array, is_flipped: Array, rows: InputRows
) -> EdgeOrder:
    """Each merged edge stands where its first row did, and points the same way."""
    count, edges = np.count_nonzero(is_first), None
    if count == len(is_first):
        edges = None if by_source.was_sorted else by_source.order()
    elif by_source.slots is None:
        is_flipped, rows = is_flipped[is_first], InputRows()
    else:
        edges = np.empty(count + 1, kept_as.dtype)
        _number_firsts(by_source.slots, kept_as, is_first, edges, is_flipped)
        edges, is_flipped, rows = edges[:count], is_flipped[:count].copy(), InputRows()
    edges = None if edges is None or is_sorted(edges) else frozen(edges)
    return EdgeOrder(edges, frozen(is_flipped) if is_flipped.any() else None, rows)


def merge_edges(edges: EdgeList, merge: str | None, *history: Record) -> Graph:
    """Build `edges` as an undirected graph with no parallel edges."""

    def problem_with(column: Array, what: str) -> str | None:
        if merge or not (found := disagreement(column, kept_as, is_first)):
            return None
        ends = [np.searchsorted(listing.offsets, found[0], "right") - 1, listing.neighbors[found[0]]]
        return merge_needed(edges.ids.values[ends].tolist(), what, found[1])

    if merge is not None:
        one_of("merge", merge, MERGES)
    with stopwatch() as watch:
        given = len(edges.sources)
        by_source = Grouping(np.minimum(edges.sources, edges.targets), len(edges.ids), consume=True)
        targets = np.maximum(edges.sources, edges.targets).astype(index_dtype(len(edges.ids)), copy=False)
        is_flipped = edges.sources > edges.targets if edges.rows else np.empty(0, np.bool_)
        del edges.sources, edges.targets
        listing, kept_as, is_first = without_repeats(make_csr(by_source.offsets, by_source.arrange(targets)))
        weights = edges.weights
        if weights is not None:
            weights = by_source.arrange(weights)
            if problem := problem_with(weights, "weight"):
                raise InputError(problem)
            weights = merged_weights(weights, kept_as, is_first, merge)
        elif merge == "sum":
            weights = np.bincount(kept_as).astype(np.float64)
        columns, unmerged = {}, dict(edges.origin.unmerged)
        for name, column in edges.edge_columns.items():
            column = by_source.arrange(column)
            if problem := problem_with(column, f"the column {name!r}"):
                unmerged[name] = problem
            else:
                columns[name] = merged_column(column, kept_as, is_first, merge)
        origin = dataclasses.replace(edges.origin, unmerged=unmerged)
        edge_order = None
        if edges.rows:
            edge_order = _order_of_firsts(by_source, kept_as, is_first, is_flipped, edges.rows)
            if (slots := edge_order.edges) is not None:
                weights = None if weights is None else place(weights, slots)
                columns = {name: place(column, slots) for name, column in columns.items()}
        by_source = targets = kept_as = is_first = None  # type: ignore[assignment]  # frees them
        topology = topology_of(listing, False, edge_order)
        graph = Graph(topology, edges.ids, weights, edges.vertex_columns, columns, (), origin)
    counts = {"merged_edges": given - graph.num_edges}
    record = Record("undirected", {"merge": merge} if merge else {}, watch.seconds, counts)
    return graph.with_parts(history=(*history, record))


def _edge_list(graph: Graph) -> EdgeList:
    topology, columns = graph.topology, (dict(graph.edge_columns), dict(graph.vertex_columns))
    rows = topology.edge_order and topology.edge_order.rows
    ends = topology.edge_positions()
    return EdgeList(graph.id_index, *ends, graph.weights, *columns, graph.directed, graph.origin, rows)


def listed_by_source(graph: Graph) -> Graph:
    """The same graph with its edges numbered as the topology's `listing` has them, and no layouts."""
    old = graph.topology
    if old.edge_order is None:
        return graph.with_parts(topology=old.without_layouts())
    own = graph.held_edge_columns
    if isinstance(own, TypedColumns):
        columns = TypedColumns(own.counts, own.tables, own.roles, old.listed(own.rows))
    else:
        columns = {name: old.listed(column) for name, column in own.items()}
    return graph.with_parts(
        topology=Topology(old.outgoing, old.directed, old.num_edges, old.order),
        weights=None if graph.weights is None else old.listed(graph.weights),
        edge_columns=columns,
    )


def in_order(graph: Graph, order: Array | None) -> Graph:
    return graph if order is None else graph.with_parts(topology=graph.topology.reordered(order))


def _drop_layouts(graph: Graph, change: str) -> None:
    require_whole(graph)
    for layout in graph.topology.layouts.values():
        notice(f"{change} changes the edges, so the layout of the {layout.family} step is dropped")


def to_undirected(graph: Graph, merge: str | None) -> Graph:
    _drop_layouts(graph, "making the graph undirected")
    return in_order(merge_edges(_edge_list(graph), merge, *graph.history), graph.topology.order)


def subgraph(graph: Graph, positions: Array, name: str) -> Graph:
    _drop_layouts(graph, name)
    if not (positions[:-1] < positions[1:]).all():
        positions = np.sort(positions)
        positions = positions[np.append(True, positions[:-1] < positions[1:])]
    topology, edges = induced(graph.topology, positions.astype(graph.topology.vertex_dtype, copy=False))
    counts = {
        "dropped_vertices": graph.num_vertices - len(positions),
        "dropped_edges": graph.num_edges - len(edges),
    }
    return graph.with_parts(
        Record(name, counts=counts),
        topology=topology,
        ids=Ids(graph.id_index.take(positions)),
        weights=None if graph.weights is None else take(graph.weights, edges),
        vertex_columns=rows_of_each(graph.vertex_columns, positions),
        edge_columns=rows_of_each(graph.edge_columns, edges),
    )


def relabel(graph: Graph) -> Graph:
    order, new_of_old = graph.topology.order, graph.topology.internal_of
    if order is None or new_of_old is None:
        return graph
    _drop_layouts(graph, "relabel")
    edges = _edge_list(graph)
    edges.ids = Ids(graph.id_index.take(order))
    edges.vertex_columns = rows_of_each(graph.vertex_columns, order)
    edges.sources, edges.targets = take(new_of_old, edges.sources), take(new_of_old, edges.targets)
    return edges.build(*graph.history, Record("relabel"))
