"""Sparse products that PyTorch can differentiate, run by graphmill's kernels in the internal order.

The gradient of A x is A's transpose times the gradient of the result.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy import sparse

from ..gnn.graph_matrices import Form, kept_form, matrix_of
from ..gnn.layouts import summing
from ..gnn.passing import aggregate
from ..graph.graph import Graph
from ..operators.matrix.operands import LINE, flat
from ..operators.matrix.rows import leading_rows
from ..operators.matrix.sparse import SparseMatrix
from ..runtime.arrays import Array
from ..runtime.jit import kernel
from ..runtime.vectors import add_scaled, filled, load, store
from .dropout import NO_DROPOUT, Dropout


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: torch.Tensor, matrix: Any, transpose: Callable[[], Any]) -> torch.Tensor:
        context.transpose = transpose
        return torch.from_numpy(aggregate(matrix, x.detach().numpy()))

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
        return torch.from_numpy(aggregate(context.transpose(), gradient.numpy())), None, None


def _transposed(matrix: SparseMatrix) -> SparseMatrix:
    values = np.ones(len(matrix.columns), bool) if matrix.values is None else matrix.values
    columns = sparse.csr_array((values, matrix.columns, matrix.offsets), matrix.shape).tocsc()
    parts = columns.indptr.astype(np.int64), columns.indices.astype(matrix.columns.dtype, copy=False)
    return SparseMatrix.unchecked(matrix.shape[0], *parts, None if matrix.values is None else columns.data)


def neighbor_sum(graph: Graph, form: Form, x: torch.Tensor) -> torch.Tensor:
    """Every sum and mean in training comes through here, so a graph's layout serves them all."""

    def transpose() -> SparseMatrix:
        matrix = matrix_of(graph, form)
        return kept_form(graph, "transpose", form, lambda: _transposed(matrix)) if graph.directed else matrix

    return _Product.apply(x, summing(graph, form), transpose)


@kernel
def _add_to_sources(offsets: Array, columns: Array, values: Array, x: Array, width: int, out: Array) -> None:
    line = filled(LINE, 0.0)
    for row in range(len(offsets) - 1):
        for first in range(0, width, LINE):
            count = width - first if width - first < LINE else LINE
            sent = load(line, x, row * width + first, count)
            for entry in range(offsets[row], offsets[row + 1]):
                at, value = columns[entry] * width + first, values[entry] if len(values) else np.float32(1)
                store(add_scaled(load(line, out, at, count), sent, value), out, at, count)


class _BlockProduct(torch.autograd.Function):
    """A matrix that is used once is not worth transposing."""

    @staticmethod
    def forward(context: Any, x: torch.Tensor, matrix: SparseMatrix) -> torch.Tensor:
        context.matrix = matrix
        return torch.from_numpy(aggregate(matrix, x.detach().contiguous().numpy()))

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
        matrix, width = context.matrix, gradient.shape[1]
        out, given = np.zeros((matrix.shape[1], width), np.float32), flat(gradient.contiguous().numpy())
        _add_to_sources(
            matrix.offsets, matrix.columns, flat(matrix.held_values), given, width, out.reshape(-1)
        )
        return torch.from_numpy(out), None


def block_product(matrix: SparseMatrix, x: torch.Tensor) -> torch.Tensor:
    return _BlockProduct.apply(x, matrix)


class SparseInput:
    """Sparse features. `positions` has each row's place in `graph.ids`."""

    def __init__(self, matrix: SparseMatrix, positions: Array, is_reused: bool = True) -> None:
        self.matrix, width = matrix, matrix.shape[1]
        self._cells = np.repeat(positions * width, matrix.row_lengths()) + matrix.columns
        self._transpose = _transposed(matrix) if is_reused else None
        if self._transpose is not None:
            self._transposed_cells = positions[self._transpose.columns] * width + self._transpose.rows

    def times(
        self, weight: torch.Tensor, mask: Dropout = NO_DROPOUT, rows: int | None = None
    ) -> torch.Tensor:
        """The features or their first `rows`, masked as their dense form would be, times `weight`."""

        def masked(matrix: SparseMatrix, cells: Array) -> SparseMatrix:
            return matrix.holding(mask.on_array(matrix.held_values, cells)) if mask.rate else matrix

        matrix, transpose = self.matrix if rows is None else leading_rows(self.matrix, rows), self._transpose
        if transpose is None or matrix is not self.matrix:
            return block_product(masked(matrix, self._cells), weight)
        return _Product.apply(
            weight, masked(matrix, self._cells), lambda: masked(transpose, self._transposed_cells)
        )
