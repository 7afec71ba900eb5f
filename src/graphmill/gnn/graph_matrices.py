"""A graph as the sparse matrices that layers multiply by. Each is built once and kept with the graph."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..graph.csr import Csr, offsets_of
from ..graph.graph import Graph, require_graph
from ..graph.parts import part_bounds
from ..graph.views import kept, notice_once
from ..operators.matrix.operands import NOTHING, constant, flat
from ..operators.matrix.sparse import SparseMatrix
from ..operators.matrix.spgemm import spgemm
from ..runtime.arrays import Array
from ..runtime.gpu.choice import current_device
from ..runtime.parallel import parallel
from ..runtime.phases import phase

ADJACENCY = "adjacency"
_ROWS_PER_CHUNK = 1 << 10


class InternalGraph:
    """What a model's `forward` gets: a graph whose matrices are in its internal order, as `x` is."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self.num_vertices = graph, graph.num_vertices

    def to_internal(self, values: Any) -> Array:
        """Rows that line up with `ids`, lined up with `x` instead."""
        return self._graph.to_internal(values)


class Form(NamedTuple):
    """Which matrix of a graph. `loop_weight` is for the loops that `self_loops` adds."""

    self_loops: bool = False
    weighted: bool = False
    loop_weight: float = 1.0


def _lined_up(graph: Graph | InternalGraph) -> Graph:
    if isinstance(graph, InternalGraph):
        if layouts := graph._graph.topology.layouts.keys() - {"parts"}:
            unused = f"a model of your own runs on the plain edges, not on the layout {next(iter(layouts))!r}"
            notice_once(graph._graph, "adjacency", unused)
        return graph._graph
    if require_graph(graph).order is None:
        return graph
    return kept(graph, "in id order", lambda: graph.with_parts(topology=graph.topology.in_id_order()))


def kept_form(graph: Graph, what: str, form: Form, make: Callable[[], Any]) -> Any:
    def timed() -> Any:
        with phase(ADJACENCY):
            return make()

    return kept(graph, f"{what} {tuple(form)}", timed)


@parallel
def _count_with_loop(start: int, stop: int, csr: Csr, counts: Array) -> None:
    for row in range(start, stop):
        count = 1
        for arc in range(csr.offsets[row], csr.offsets[row + 1]):
            count += csr.neighbors[arc] != row
        counts[row] = count


@parallel
def _copy_with_loop(
    start: int, stop: int, csr: Csr, weights: Array, offsets: Array, columns: Array, values: Array
) -> None:
    for row in range(start, stop):
        free, loop = offsets[row], offsets[row + 1] - 1
        columns[loop] = row
        for arc in range(csr.offsets[row], csr.offsets[row + 1]):
            slot = loop if csr.neighbors[arc] == row else free
            columns[slot] = csr.neighbors[arc]
            if len(weights):
                values[slot] = weights[arc]
            free += slot != loop


def arc_weights(graph: Graph) -> Array:
    if graph.weights is None:
        raise InputError("edge weights were asked for, but the graph has none")
    too_large = ~(np.abs(graph.weights) <= np.finfo(np.float32).max)
    if too_large.any():
        source, target = (ends[too_large][:1].tolist()[0] for ends in graph.edges())
        weight = graph.weights[too_large][0]
        raise InputError(
            f"the edge from {source!r} to {target!r} weighs {weight}, which is no finite float32"
        )
    return np.asarray(graph.incoming_weights, np.float32)


def in_form(arcs: Csr, width: int, form: Form, weights: Array | None = None) -> SparseMatrix:
    size = arcs.num_rows
    if not form.self_loops:
        return SparseMatrix.unchecked(width, *arcs, weights)
    counts = np.empty(size, np.int64)
    _count_with_loop(size, arcs, counts, grain=_ROWS_PER_CHUNK)
    offsets = offsets_of(counts)
    columns = np.empty(offsets[-1], arcs.neighbors.dtype)
    values = np.full(len(columns) if form.weighted else 0, form.loop_weight, np.float32)
    weights = NOTHING if weights is None else flat(weights)
    _copy_with_loop(size, arcs, weights, offsets, columns, values, grain=_ROWS_PER_CHUNK)
    return SparseMatrix.unchecked(width, offsets, columns, values if form.weighted else None)


def matrix_of(graph: Graph, form: Form) -> SparseMatrix:
    def make() -> SparseMatrix:
        weights = arc_weights(graph) if form.weighted else None
        matrix = in_form(graph.topology.incoming, graph.num_vertices, form, weights)
        return matrix.in_parts(part_bounds(graph.topology))

    return kept_form(graph, "matrix", form, make)


def inverse_roots(graph: Graph, degrees: Array, positions: Array | None = None) -> Array:
    """With 0 where the degree is 0. The degrees, which are used up, are by `positions`, or internal."""
    if (degrees < 0).any():
        row = np.array([degrees.argmin()])
        vertex = graph.ids[graph.topology.positions(row) if positions is None else positions[row]].tolist()[0]
        raise InputError(
            f"vertex {vertex!r} has the negative weighted in-degree {degrees.min():g}, and GCN takes its "
            "square root; make the weights positive, or leave them unused"
        )
    return constant(np.divide(1, np.sqrt(degrees), out=degrees, where=degrees > 0).astype(np.float32))


def degree_scale(graph: Graph, form: Form, matrix: Any) -> Array:
    """The diagonal of D^-1/2. `matrix` is the graph in that form."""
    return kept_form(graph, "degree scale", form, lambda: inverse_roots(graph, matrix.row_sums()))


def normalized_entries(graph: Graph, form: Form) -> SparseMatrix:
    """D^-1/2 A D^-1/2 with an entry for each edge, parallel ones too."""

    def make() -> SparseMatrix:
        matrix = matrix_of(graph, form)
        scale = degree_scale(graph, form, matrix)
        values = np.repeat(scale, matrix.row_lengths())
        values *= scale[matrix.columns]
        return matrix.holding(values if matrix.values is None else values * matrix.values)

    return kept_form(graph, "normalized entries", form, make)


def normalized_product(graph: Graph, form: Form) -> SparseMatrix:
    """D^-1/2 A D^-1/2 by two SpGEMMs, on the current device."""

    def make() -> SparseMatrix:
        matrix = matrix_of(graph, form)
        scale = SparseMatrix.diagonal(degree_scale(graph, form, matrix))
        return spgemm(spgemm(scale, matrix), scale).in_parts(matrix.part_bounds)

    return kept_form(graph, f"normalized product on {id(current_device())}", form, make)


def adjacency(graph: Any, *, self_loops: bool = False, weighted: bool = False) -> SparseMatrix:
    """Give the matrix whose row i has an entry for each edge into vertex i.

    Parallel edges stay apart. The matrix is built once and kept with the graph.

    Args:
        graph: A graph, or what a model's `forward` gets.
        self_loops: Give each vertex exactly one loop. An existing one keeps its weight; a new one weighs 1.
        weighted: Use the edges' weights as the values, rather than 1.

    Returns:
        A `SparseMatrix` whose rows line up with `graph.ids`; inside a model's `forward`, with its `x`.

    Example:
        >>> graph = gm.Graph.from_edges([0, 0, 1], [1, 2, 2])
        >>> gm.gnn.adjacency(graph).row_sums().tolist()
        [0.0, 1.0, 2.0]
    """
    return matrix_of(_lined_up(graph), Form(bool(self_loops), bool(weighted)))


def normalized_adjacency(graph: Any, *, self_loops: bool = True, weighted: bool = False) -> SparseMatrix:
    """Give GCN's matrix D^-1/2 (A + I) D^-1/2, where D holds the weighted in-degrees.

    It is built once by SpGEMM, and kept with the graph. A negative in-degree is an error.

    Args:
        graph: A graph, or what a model's `forward` gets.
        self_loops: Give each vertex exactly one loop, as in `adjacency`.
        weighted: Use the edges' weights.

    Returns:
        A `SparseMatrix` whose rows are ordered as those of `adjacency`.

    Example:
        >>> graph = gm.Graph.from_edges([0], [1], directed=False)
        >>> gm.gnn.normalized_adjacency(graph).to_scipy().toarray().round(2).tolist()
        [[0.5, 0.5], [0.5, 0.5]]
    """
    return normalized_product(_lined_up(graph), Form(bool(self_loops), bool(weighted)))
