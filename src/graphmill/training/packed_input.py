"""Packed features as the first layer's input. Only a block of rows is ever decoded."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from ..gnn.features import Features
from ..gnn.nonzeros import as_sparse, count_nonzeros
from ..graph.columns import SPARSE_BELOW
from ..graph.csr import offsets_of
from ..graph.graph import Graph
from ..graph.mapped import LARGE
from ..graph.packed import PackedMatrix
from ..operators.matrix.gemm import gemm
from ..operators.matrix.sparse import SparseMatrix
from ..runtime.arrays import Array
from .dropout import NO_DROPOUT, Dropout

_SPARSE_BYTES = 32  # of an entry in a SparseInput


def first_input(features: Features, graph: Graph, may_be_sparse: bool, normalize: bool) -> Any:
    """As `Features.matrix_for`, but packed features stay so, or become sparse if they are mostly 0."""
    if features.packed is None or not may_be_sparse:
        return features.matrix_for(graph, may_be_sparse, normalize)
    x = features.packed_for(graph, normalize)
    counts = np.concatenate([count_nonzeros(block) for _, block in x.decoded_blocks()])
    if (nonzeros := int(counts.sum())) >= SPARSE_BELOW * x.size or _SPARSE_BYTES * nonzeros > max(
        x.nbytes, LARGE
    ):
        return x
    parts = [as_sparse(block, counts[first : first + len(block)]) for first, block in x.decoded_blocks()]
    columns, values = (
        np.concatenate([getattr(part, name) for part in parts]) for name in ("columns", "values")
    )
    return SparseMatrix.unchecked(x.shape[1], offsets_of(counts), columns, values)


class PackedInput:
    """`positions` has each row's place in `graph.ids`."""

    def __init__(self, matrix: PackedMatrix, positions: Array) -> None:
        self.matrix, self._positions = matrix, positions

    def blocks(self, mask: Dropout) -> Iterator[tuple[slice, torch.Tensor]]:
        for first, block in self.matrix.decoded_blocks():
            rows = slice(first, first + len(block))
            yield rows, torch.from_numpy(mask.on_array(block, self._positions[rows]))

    def times(
        self, weight: torch.Tensor, mask: Dropout = NO_DROPOUT, count: int | None = None
    ) -> torch.Tensor:
        """The first `count` rows, with the mask that their dense form would get, times `weight`."""
        return _Product.apply(weight, self, mask)[:count]


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, weight: torch.Tensor, x: PackedInput, mask: Dropout) -> torch.Tensor:
        context.x, context.mask, values = x, mask, weight.detach().contiguous().numpy()
        if not mask.rate:
            return torch.from_numpy(gemm(x.matrix, values))
        return torch.cat([torch.from_numpy(gemm(block.numpy(), values)) for _, block in x.blocks(mask)])

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
        total = gradient.new_zeros(gradient.shape[1], context.x.matrix.shape[1])
        for rows, block in context.x.blocks(context.mask):
            total.addmm_(gradient[rows].T, block)
        return total.T, None, None
