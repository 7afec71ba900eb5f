"""The features of a batch's vertices, in the form that a model's first layer wants.

Dense features are never converted as a whole, and a large matrix that is mapped from a file stays there.
Of a packed one, only the batch's rows are decoded.
"""

import math
from typing import Any

import numpy as np

from ..graph.columns import SPARSE_BELOW
from ..graph.csr import copy_runs, offsets_of
from ..graph.graph import Graph
from ..graph.mapped import take_rows, windows
from ..operators.matrix.operands import numbers
from ..operators.matrix.sparse import SparseMatrix
from ..runtime.arrays import Array
from ..runtime.phases import phase, progress
from .features import FEATURES, Features, not_finite
from .nonzeros import count_nonzeros
from .packed_features import is_marked


def _summary_in_file(features: Features, graph: Graph) -> tuple[int, float]:
    nonzeros, least = 0, math.inf
    for part in features._in_file:
        for first, window in windows(part):
            x = numbers(window, "features")
            if (counts := count_nonzeros(x)).min() < 0:
                row = first + int(counts.argmin())
                raise not_finite(graph, row, _dense_rows(features, np.array([row]))[0])
            nonzeros, least = nonzeros + int(counts.sum()), min(least, float(x.min(initial=math.inf)))
            progress(f"{first / len(part):.0%}")
    return nonzeros, least


def _summary(features: Features, graph: Graph) -> tuple[int, float]:
    """How many values are not 0, and the least value."""
    features._require_rows(graph)
    if features._summary is None:
        with phase(FEATURES):
            if features._in_file:
                features._summary = _summary_in_file(features, graph)
            else:
                nonzeros, given = int(features._check(graph).sum()), features._given
                values = given.held_values if isinstance(given, SparseMatrix) else given
                highest = 0 if nonzeros < math.prod(features.shape) else math.inf
                features._summary = nonzeros, float(values.min(initial=highest))
    return features._summary


def is_bag_of_words(features: Features, graph: Graph) -> bool:
    """Mostly 0, and never negative. Scaling other rows to sum to 1 would wipe out what they say."""
    if is_marked(features.packed, "bag_of_words"):
        return True
    nonzeros, least = _summary(features, graph)
    return nonzeros < SPARSE_BELOW * math.prod(features.shape) and least >= 0


def least_value(features: Features, graph: Graph) -> float:
    return 0.0 if is_marked(features.packed, "bag_of_words") else _summary(features, graph)[1]


def sparse_rows(matrix: SparseMatrix, rows: Array) -> SparseMatrix:
    starts = matrix.offsets[rows]
    counts = matrix.offsets[1:][rows] - starts
    offsets = offsets_of(counts)

    def part(whole: Array) -> Array:
        out = np.empty(offsets[-1], whole.dtype)
        copy_runs(whole, starts, counts, out, offsets)
        return out

    values = None if matrix.held_values is None else part(matrix.held_values)
    return SparseMatrix.unchecked(matrix.shape[1], offsets, part(matrix.columns), values)


def _dense_rows(features: Features, positions: Array) -> Array:
    parts: list[Any] = features._in_file or [features._given]
    if isinstance(parts[0], SparseMatrix):
        return sparse_rows(parts[0], positions).to_scipy().toarray()
    rows = [numbers(take_rows(part, positions), "features") for part in parts]
    return rows[0] if len(rows) == 1 else np.hstack(rows)


def gathered(features: Features, graph: Graph, positions: Array) -> Any:
    """Rows as they were given, as float32: an array, or a SciPy matrix. Only these rows are checked."""
    if not features._in_file and isinstance(features._given, SparseMatrix):
        return sparse_rows(features._given, positions).to_scipy()
    return finite_rows(_dense_rows(features, positions), graph, positions)


def finite_rows(x: Array, graph: Graph, positions: Array) -> Array:
    """`x`, which has the float32 rows of these vertices, once it is checked."""
    if (counts := count_nonzeros(x)).min(initial=0) < 0:
        raise not_finite(graph, int(positions[counts.argmin()]), x[counts.argmin()])
    return x


class FeatureRows:
    """Call it with positions in `graph.ids`, from any thread. The rows are a first layer's input."""

    def __init__(self, features: Features, graph: Graph, may_be_sparse: bool, normalize: bool) -> None:
        self._features, self._topology = features, graph.topology
        self._sparse: Any = None  # all the rows, if they are kept sparse
        self._lowest: np.float32 | None = None
        self.row_bytes = 4 * features.shape[1]
        nonzeros, least = _summary(features, graph)
        least = features._shift(least)
        is_sparse = nonzeros < SPARSE_BELOW * math.prod(features.shape) and not (normalize and least)
        if may_be_sparse and is_sparse and not features._in_file:
            self._sparse = features.matrix_for(graph, True, normalize)
            self.row_bytes = 8 + 8 * nonzeros // features.shape[0]
        elif normalize:
            self._lowest = np.float32(least)

    def __call__(self, positions: Array) -> Array | SparseMatrix:
        if self._sparse is not None:
            return sparse_rows(self._sparse, self._topology.internal_positions(positions))
        x = _dense_rows(self._features, positions)
        if self._lowest is not None:
            x -= self._lowest
            x /= np.maximum(x.sum(axis=1, keepdims=True), 1)
        return x
