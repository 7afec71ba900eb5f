"""A whole graph whose arcs are multiplied by masks that get gradients."""

from functools import cached_property
from typing import Any

import numpy as np
import torch

from ..gnn.block_matrices import Pooling
from ..gnn.graph_matrices import matrix_of
from ..graph.csr import Csr
from ..graph.graph import Graph
from ..operators.matrix.operands import flat
from ..runtime.arrays import Array
from ..runtime.parallel import parallel
from .products import block_product
from .pytorch import shared_tensor
from .wiring import Edges, Wiring

_ROWS_PER_CHUNK = 1 << 9


@parallel
def _dot_ends(start: int, stop: int, csr: Csr, received: Array, sent: Array, width: int, out: Array) -> None:
    for row in range(start, stop):
        for entry in range(csr.offsets[row], csr.offsets[row + 1]):
            total, first = np.float32(0), csr.neighbors[entry] * width
            for column in range(width):
                total += received[row * width + column] * sent[first + column]
            out[entry] = total


class _ToValues(torch.autograd.Function):
    """Hands on a sparse product, and gives the matrix's values their gradient with no row for each entry."""

    @staticmethod
    def forward(context: Any, product: torch.Tensor, _values: torch.Tensor, csr: Csr, x: Array) -> Any:
        context.csr, context.x = csr, x
        return product.view_as(product)

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> tuple[Any, ...]:
        csr, out = context.csr, np.empty(len(context.csr.neighbors), np.float32)
        rows = flat(gradient.contiguous().numpy()), flat(context.x), gradient.shape[1]
        _dot_ends(csr.num_rows, csr, *rows, out, grain=_ROWS_PER_CHUNK)
        return gradient, torch.from_numpy(out), None, None


class Entries:
    """The matrix of a graph that was not reordered. `owners` has the index of each in-arc's mask.

    The loops that a model gives every vertex have no mask.
    """

    def __init__(self, graph: Graph, pooling: Pooling, owners: Array, masks: int) -> None:
        self.pooling, self.matrix = pooling, matrix_of(graph, pooling.form)
        self.positions, arcs = np.arange(graph.num_vertices), graph.topology.incoming
        self.edges = Edges(self.matrix, self.positions, graph.num_vertices)
        index = owners.astype(np.int64)
        if pooling.form.self_loops:
            index = np.full(len(self.matrix.columns), masks)
            index[self.matrix.columns != self.matrix.rows] = owners[arcs.neighbors != arcs.sources()]
        self._index = torch.from_numpy(index)

    def masked(self, mask: torch.Tensor) -> "MaskedWiring":
        return MaskedWiring(self, torch.cat([mask, mask.new_ones(1)]).index_select(0, self._index))


class _MaskedEdges(Edges):
    def __init__(self, edges: Edges, mask: torch.Tensor) -> None:
        vars(self).update(vars(edges))
        self._mask = mask[:, None]

    def _largest_kept(self, messages: torch.Tensor) -> torch.Tensor:
        lowest = messages.detach().min() if len(messages) else 0
        return self._largest(torch.where(self._mask > 0, messages, lowest))

    def softmax(self, scores: torch.Tensor) -> torch.Tensor:
        shift = self._largest_kept(scores.detach()).index_select(0, self.targets)
        powers = (scores - shift).clamp(max=0).exp() * self._mask
        totals = self.add_up(powers)
        return powers / torch.where(totals > 0, totals, 1).index_select(0, self.targets)


class MaskedWiring(Wiring):
    """With masks of 0 and 1 it acts as the graph without those arcs, degrees included."""

    def __init__(self, entries: Entries, mask: torch.Tensor) -> None:
        self._entries, self._mask, weights = entries, mask, entries.matrix.values
        self._values = mask if weights is None else mask * shared_tensor(weights)
        self.positions, self.num_targets = entries.positions, len(entries.positions)

    @cached_property
    def edges(self) -> _MaskedEdges:
        return _MaskedEdges(self._entries.edges, self._mask)

    @cached_property
    def _counts(self) -> torch.Tensor:
        return self.edges.add_up(self._mask)[:, None]

    @cached_property
    def _scale(self) -> torch.Tensor:
        degrees = self.edges.add_up(self._values)[:, None]
        return torch.where(degrees > 0, degrees, torch.inf).rsqrt()

    def _unscaled(self, x: torch.Tensor) -> torch.Tensor:
        reduce, values = self._entries.pooling.reduce, self._values
        if reduce == "max":
            messages = x.index_select(0, self.edges.sources) * values[:, None]
            return self.edges._largest_kept(messages) * (self._counts > 0)
        matrix = self._entries.matrix.holding(values.detach().numpy())
        csr, rows = Csr(matrix.offsets, matrix.columns), x.detach().contiguous().numpy()
        sums = _ToValues.apply(block_product(matrix, x), values, csr, rows)
        return sums / self._counts.clamp(min=1) if reduce == "mean" else sums

    def pool(self, x: torch.Tensor) -> torch.Tensor:
        if not self._entries.pooling.symmetric:
            return self._unscaled(x)
        return self._unscaled(x * self._scale) * self._scale
