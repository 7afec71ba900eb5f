"""Skipping messages and vertices while a model runs: an approximation of DyGNN, by criteria of our own.

From the second layer on, u's message to v is dropped once the cosine distance of their rows is below a
threshold. It said little that v's own row does not, so its weight moves to v's loop. A vertex is frozen once
a layer changes its row by less than a share of that row's length, and keeps the row through the hidden layers
that remain. Dropped entries and frozen rows leave the matrix, so no later layer pays for them.

Paper: Chen et al., "DyGNN: Algorithm and Architecture Support of Dynamic Pruning for Graph Neural Networks",
DAC 2021.
"""

from typing import Any, NamedTuple

import numpy as np

from ..graph.attachments import Thresholds as Thresholds
from ..graph.csr import Csr, offsets_of
from ..graph.graph import Graph
from ..operators.matrix.operands import flat
from ..operators.matrix.rows import row_grain
from ..operators.matrix.sparse import SparseMatrix
from ..preprocess.sparsify.common.thinning import mention_unused_layout
from ..runtime.arrays import Array, frozen
from ..runtime.jit import helper
from ..runtime.parallel import parallel
from ..runtime.phases import phase
from .block_matrices import ATTENTION, ESTIMATE, Links, Pooling, block_matrix
from .feature_rows import sparse_rows
from .graph_matrices import kept_form

STEP = "sparsify:dynamic-pruning"
_PHASE, _ROWS_PER_CHUNK = "prune", 1 << 9


def thresholds_of(graph: Graph) -> Thresholds | None:
    found = graph.attachments.thresholds
    return found if found and any(found) else None


class _Rows(NamedTuple):
    values: Array
    width: int
    inverse_lengths: Array  # 0 for a row of zeros


@parallel
def _invert_lengths(start: int, stop: int, x: Array, width: int, out: Array) -> None:
    for row in range(start, stop):
        total = 0.0
        for index in range(row * width, (row + 1) * width):
            total += np.float64(x[index]) * x[index]
        out[row] = 1 / np.sqrt(total) if total > 0 else 0.0


@helper
def _are_alike(rows: _Rows, one: int, other: int, limit: float) -> bool:
    """Unit rows lie twice their cosine distance apart, squared. Unlike ones show it within a few columns."""
    first, second, total = rows.inverse_lengths[one], rows.inverse_lengths[other], 0.0
    if (first == 0) != (second == 0):
        return False
    for column in range(rows.width):
        gap = (
            first * rows.values[one * rows.width + column] - second * rows.values[other * rows.width + column]
        )
        total += gap * gap
        if total >= 2 * limit:
            return False
    return True


@parallel
def _mark(
    start: int, stop: int, csr: Csr, rows: _Rows, limit: float, is_frozen: Array, moves: Array, counts: Array
) -> None:
    for row in range(start, stop):
        moved = 0
        for entry in range(csr.offsets[row], csr.offsets[row + 1]):
            source = csr.neighbors[entry]
            moves[entry] = source == row or (not is_frozen[row] and _are_alike(rows, row, source, limit))
            moved += moves[entry]
        counts[row] = csr.offsets[row + 1] - csr.offsets[row] - moved + (moved > 0)


@parallel
def _move_to_loops(
    start: int, stop: int, csr: Csr, values: Array, moves: Array, scales: Array, is_max: bool, out: Any
) -> None:
    offsets, columns, new_values = out
    for row in range(start, stop):
        free, loop = offsets[row], -np.inf if is_max else 0.0
        for entry in range(csr.offsets[row], csr.offsets[row + 1]):
            source, value = csr.neighbors[entry], values[entry] if len(values) else np.float32(1)
            if moves[entry]:
                share = value * scales[row] / scales[source] if scales[source] else np.float64(value)
                loop = max(loop, share) if is_max else loop + share
            else:
                columns[free], new_values[free] = source, value
                free += 1
        if free < offsets[row + 1]:
            columns[free], new_values[free] = row, loop


def without_redundant(
    matrix: SparseMatrix, x: Any, limit: float, reduce: str, is_frozen: Array | None = None
) -> SparseMatrix:
    """A moved weight is scaled by the ratio of the rows' lengths, except under attention, where it counts."""
    if not limit:
        return matrix
    x = np.ascontiguousarray(x)
    (height, sources), csr = matrix.shape, Csr(matrix.offsets, matrix.columns)
    with phase(_PHASE):
        scales, moves = np.empty(sources), np.empty(len(csr.neighbors), np.bool_)
        _invert_lengths(sources, flat(x), x.shape[1], scales, grain=row_grain(x.shape[1]))
        is_frozen = np.zeros(height, np.bool_) if is_frozen is None else is_frozen
        rows, counts = _Rows(flat(x), x.shape[1], scales), np.empty(height, np.int64)
        _mark(height, csr, rows, limit, is_frozen, moves, counts, grain=_ROWS_PER_CHUNK)
        offsets = offsets_of(counts)
        out = offsets, np.empty(offsets[-1], csr.neighbors.dtype), np.empty(offsets[-1], np.float32)
        scales = np.ones(sources) if reduce == ATTENTION else scales
        values = flat(matrix.held_values)
        _move_to_loops(height, csr, values, moves, scales, reduce == "max", out, grain=_ROWS_PER_CHUNK)
    return SparseMatrix.unchecked(sources, *out)


@parallel
def _freeze(
    start: int, stop: int, old: Array, new: Array, width: int, limit: float, is_frozen: Array
) -> None:
    for row in range(start, stop):
        if not is_frozen[row]:
            change, length = 0.0, 0.0
            for index in range(row * width, (row + 1) * width):
                change += (np.float64(new[index]) - old[index]) ** 2
                length += np.float64(old[index]) ** 2
            is_frozen[row] = change < limit * limit * length


def _whole_matrix(graph: Graph, pooling: Pooling) -> SparseMatrix:
    def make() -> SparseMatrix:
        topology = graph.topology
        edges = topology.incoming_edges if pooling.form.weighted else None
        return block_matrix(graph, Links(graph.order, *topology.incoming, edges, None, ESTIMATE), pooling)

    mention_unused_layout(graph, STEP)
    return kept_form(graph, f"block of all {pooling[1:]}", pooling.form, make)


def _among(matrix: SparseMatrix, targets: Array) -> tuple[SparseMatrix, Array]:
    """The block of these rows, and its sources."""
    rows, is_other = sparse_rows(matrix, targets), np.zeros(matrix.shape[1], np.bool_)
    is_other[rows.columns] = True
    is_other[targets] = False
    sources = np.concatenate([targets, np.flatnonzero(is_other)])
    places = np.empty(matrix.shape[1], rows.columns.dtype)
    places[sources] = np.arange(len(sources))
    return SparseMatrix.unchecked(len(sources), rows.offsets, places[rows.columns], rows.held_values), sources


class SkippingPass:
    """One run of `model` over a whole graph. Call it for each layer after the first."""

    def __init__(self, model: Any, thresholds: Thresholds, vertices: int) -> None:
        self._model, self._thresholds = model, thresholds
        self._is_frozen = np.zeros(vertices, np.bool_)
        self._graph: Graph | None = None

    def __call__(self, number: int, graph: Graph, x: Any, mode: str) -> Any:
        model, x = self._model, frozen(np.ascontiguousarray(x))
        layer, is_frozen = model.layers[number], self._is_frozen
        if graph is not self._graph:
            self._graph, self._matrix = graph, _whole_matrix(graph, layer.pooling)
        may_keep_rows = layer.inputs == layer.outputs and (bool(model.head) or layer is not model.layers[-1])
        if not may_keep_rows:
            is_frozen[:] = False
        self._matrix = without_redundant(
            self._matrix, x, self._thresholds.edge, layer.pooling.reduce, is_frozen
        )
        if not is_frozen.any():
            out = model.on_matrix(number, self._matrix, x, mode)
        else:
            with phase(_PHASE):
                out, active = x.copy(), np.flatnonzero(~is_frozen)
                block, sources = _among(self._matrix, active)
            if len(active):
                out[active] = np.asarray(model.on_matrix(number, block, x[sources], mode))
        if may_keep_rows and self._thresholds.vertex:
            with phase(_PHASE):
                rows = flat(x), flat(np.ascontiguousarray(out)), layer.outputs
                _freeze(len(x), *rows, self._thresholds.vertex, is_frozen, grain=row_grain(layer.outputs))
        return out
