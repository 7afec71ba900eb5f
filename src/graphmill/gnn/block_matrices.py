"""One layer of a mini-batch as the matrix that the layer multiplies by.

Degrees are the whole graph's unless the sampler says otherwise, so a block with all of its targets' arcs
gives exactly their rows of the whole graph's matrix. A vertex's own loop is never left to chance.

LADIES normalises rows to 1, for a model built on that matrix. Here the weights must serve the usual layers,
so a row's shares add up to its true total. A maximum ignores a sampler's factors.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..graph.batch import Batch, Layer
from ..graph.csr import Csr, make_csr, offsets_of
from ..graph.graph import Graph
from ..operators.matrix.operands import NOTHING, flat
from ..operators.matrix.sparse import SparseMatrix
from ..runtime.arrays import Array, index_dtype
from ..runtime.parallel import parallel
from .graph_matrices import Form, arc_weights, in_form, inverse_roots, kept_form

ATTENTION = "attention"
# What a block's factors make of it: an unbiased estimate; shares of each row's true total; or nothing, since
# the batch is a graph of its own.
ESTIMATE, SHARES, SUBGRAPH = "estimate", "shares", "subgraph"
_ROWS_PER_CHUNK = 1 << 10


class Links(NamedTuple):
    """A layer's arcs by target. `sources` index `vertices`, whose first rows are the targets."""

    vertices: Array  # positions in `graph.ids`
    offsets: Array
    sources: Array
    edges: Array | None  # in `graph.edges()`; None if they are not the graph's
    factors: Array | None
    scaling: str

    @property
    def targets(self) -> Array:
        return self.vertices[: len(self.offsets) - 1]


def links_of(batch: Batch, layers: int, renormalizes: bool = False) -> list[Links]:
    """The first layer's first. All layers of a subgraph share one."""
    scaling = SUBGRAPH if renormalizes else SHARES if batch.loop_weights or batch.edges is None else ESTIMATE

    def links(layer: Layer) -> Links:
        offsets = offsets_of(np.bincount(layer.targets, minlength=layer.num_targets))
        sources = layer.sources.astype(index_dtype(layer.num_sources))
        factors = None if (layer.weights == 1).all() else layer.weights
        return Links(batch.positions[: layer.num_sources], offsets, sources, layer.edges, factors, scaling)

    if batch.kind == "subgraph":
        return [links(*batch.layers(1))] * layers
    return [links(layer) for layer in batch.layers(layers)]


class Pooling(NamedTuple):
    """How a layer combines neighbours. `reduce` is "sum", "mean", "max" or "attention"."""

    form: Form
    reduce: str
    symmetric: bool = False  # GCN's D^-1/2 on both sides


class _Totals(NamedTuple):
    """For each vertex, over its in-arcs; loops are apart if the form gives it exactly one."""

    counts: Array
    sums: Array  # of the arcs' weights, each times its source's scale
    loops: Array  # the weight of that one loop


@parallel
def _add_up(
    start: int, stop: int, csr: Csr, weights: Array, scale: Array, one_loop: bool, totals: _Totals
) -> None:
    for row in range(start, stop):
        count, total = 0, 0.0
        for arc in range(csr.offsets[row], csr.offsets[row + 1]):
            source = csr.neighbors[arc]
            weight = float(weights[arc]) if len(weights) else 1.0
            if one_loop and source == row:
                totals.loops[row] = weight
            else:
                count += 1
                total += weight * scale[source] if len(scale) else weight
        totals.counts[row], totals.sums[row] = count, total


def _totals(graph: Graph, form: Form, scaled: bool = False) -> _Totals:
    def make() -> _Totals:
        size, loop = graph.num_vertices, form.loop_weight * form.self_loops
        totals = _Totals(
            np.empty(size, np.float32), np.empty(size, np.float32), np.full(size, loop, np.float32)
        )
        weights = flat(arc_weights(graph)) if form.weighted else NOTHING
        scale = flat(graph.to_internal(_scale(graph, form))) if scaled else NOTHING
        _add_up(size, graph.topology.incoming, weights, scale, form.self_loops, totals, grain=_ROWS_PER_CHUNK)
        return _Totals(*map(graph.from_internal, totals))

    return kept_form(graph, f"totals {scaled}", form, make)


def _scale(graph: Graph, form: Form) -> Array:
    def make() -> Array:
        totals = _totals(graph, form)
        degrees = np.add(totals.sums, totals.loops, dtype=np.float64)
        return inverse_roots(graph, degrees, np.arange(graph.num_vertices))

    return kept_form(graph, "scale for blocks", form, make)


def _entries(graph: Graph, links: Links, form: Form, factors: Array | None) -> tuple[SparseMatrix, Array]:
    """The block's structure, and each entry's weight times its factor."""
    values = np.ones(len(links.sources), np.float32) if factors is None else factors.astype(np.float32)
    loops = _totals(graph, form).loops[links.targets] if form.weighted else 1  # which checks the weights
    if form.weighted and links.edges is not None and graph.weights is not None:
        values *= graph.weights[links.edges]
    arcs = make_csr(links.offsets, links.sources)
    matrix = in_form(arcs, len(links.vertices), form._replace(weighted=True), values)
    values = matrix.held_values.copy()
    if form.self_loops:
        values[matrix.offsets[1:] - 1] = loops
    return matrix, values


def _share_out(matrix: SparseMatrix, values: Array, totals: Array, has_loops: bool) -> None:
    """Scale each row's entries, but for its loop, to add up to its total."""
    loops = matrix.offsets[1:] - 1 if has_loops else slice(0)
    own = values[loops].copy()
    values[loops] = 0
    sums = np.bincount(matrix.rows, values, matrix.shape[0])
    values *= np.divide(totals, sums, out=np.zeros(len(sums)), where=sums != 0)[matrix.rows]
    values[loops] = own


def block_matrices(graph: Graph, links: Sequence[Links], pooling: Pooling) -> list[SparseMatrix]:
    if links[0] is links[-1]:
        return [block_matrix(graph, links[0], pooling)] * len(links)
    return [block_matrix(graph, one, pooling) for one in links]


def logarithms(values: Array) -> Array:
    """A column to add to attention's scores, which multiplies their powers by `values`."""
    return np.log(np.maximum(values, np.finfo(np.float32).tiny))[:, None]


def block_matrix(graph: Graph, links: Links, pooling: Pooling) -> SparseMatrix:
    """Everything is in its values: a mean is their sum too. Attention weights its powers by them."""
    (form, reduce, symmetric), targets, scaling = pooling, links.targets, links.scaling
    factors = None if reduce == "max" or scaling == SUBGRAPH else links.factors
    if factors is None and reduce != "mean" and not (symmetric or form.weighted or scaling == SHARES):
        return in_form(make_csr(links.offsets, links.sources), len(links.vertices), form)
    matrix, values = _entries(graph, links, form, factors)
    if symmetric and scaling == SUBGRAPH:
        scale = inverse_roots(graph, np.bincount(matrix.rows, values, len(targets)).astype(float), targets)
    elif symmetric:
        scale = _scale(graph, form)[links.vertices]
    if symmetric:
        values *= scale[matrix.columns]
    if scaling == SHARES and reduce != "max":
        _share_out(matrix, values, _totals(graph, form, symmetric).sums[targets], form.self_loops)
    if symmetric:
        values *= scale[matrix.rows]
    if reduce == "mean":
        counts = (
            matrix.row_lengths()
            if scaling == SUBGRAPH
            else _totals(graph, form).counts[targets] + form.self_loops
        )
        values /= np.maximum(counts, 1)[matrix.rows]
    return SparseMatrix.unchecked(matrix.shape[1], matrix.offsets, matrix.columns, values)
