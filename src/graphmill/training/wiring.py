"""Who sends to whom in one layer: the whole graph, or a block of a mini-batch."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from ..gnn.block_matrices import Links, Pooling, logarithms
from ..gnn.feature_rows import sparse_rows
from ..gnn.graph_matrices import degree_scale, matrix_of
from ..gnn.layouts import summing
from ..graph.batch import Batch
from ..graph.graph import Graph
from ..operators.matrix.sparse import SparseMatrix
from ..preprocess.sample.common.numbering import Numbering
from ..runtime.arrays import Array
from .products import block_product, neighbor_sum
from .pytorch import shared_tensor


class Edges:
    """For what treats each edge by itself: attention, and a maximum."""

    def __init__(self, matrix: SparseMatrix, positions: Array, vertices: int) -> None:
        self.sources, self.targets = (
            torch.from_numpy(at.astype(np.int64)) for at in (matrix.columns, matrix.rows)
        )
        self.names = positions[matrix.rows] * vertices + positions[matrix.columns]
        self.matrix, self._values, self._size = matrix, matrix.values, matrix.shape[0]

    def add_up(self, messages: torch.Tensor) -> torch.Tensor:
        return messages.new_zeros(self._size, *messages.shape[1:]).index_add(0, self.targets, messages)

    def _largest(self, messages: torch.Tensor) -> torch.Tensor:
        out, index = (
            messages.new_zeros(self._size, messages.shape[1]),
            self.targets[:, None].expand_as(messages),
        )
        return out.scatter_reduce(0, index, messages, "amax", include_self=False)

    def maximum(self, x: torch.Tensor) -> torch.Tensor:
        messages = x.index_select(0, self.sources)
        return self._largest(
            messages if self._values is None else messages * shared_tensor(self._values)[:, None]
        )

    def softmax(self, scores: torch.Tensor) -> torch.Tensor:
        if self._values is not None:
            scores = scores + torch.from_numpy(logarithms(self._values))
        powers = (scores - self._largest(scores.detach()).index_select(0, self.targets)).exp()
        return powers / self.add_up(powers).index_select(0, self.targets)


class Wiring(ABC):
    """`positions` has each input row's place in `graph.ids`. The first `num_targets` rows get an output."""

    positions: Array
    num_targets: int

    @property
    @abstractmethod
    def edges(self) -> Edges: ...

    @abstractmethod
    def pool(self, x: torch.Tensor) -> torch.Tensor:
        """The sum, mean or maximum over each target's neighbours, scaled as the model wants."""

    def targets_of(self, x: torch.Tensor) -> torch.Tensor:
        return x if len(x) == self.num_targets else x[: self.num_targets]


class WholeWiring(Wiring):
    """Rows are in the internal order."""

    def __init__(self, graph: Graph, pooling: Pooling) -> None:
        self._graph, self._pooling, self._form = graph, pooling, pooling.form
        self.positions, self.num_targets = graph.order.astype(np.int64), graph.num_vertices

    @cached_property
    def edges(self) -> Edges:
        return Edges(matrix_of(self._graph, self._form), self.positions, self.num_targets)

    @cached_property
    def _counts(self) -> torch.Tensor:
        return (
            torch.from_numpy(matrix_of(self._graph, self._form).row_lengths()).clamp(min=1).float()[:, None]
        )

    def _unscaled(self, x: torch.Tensor) -> torch.Tensor:
        if self._pooling.reduce == "max":
            return self.edges.maximum(x)
        sums = neighbor_sum(self._graph, self._form, x)
        return sums / self._counts if self._pooling.reduce == "mean" else sums

    def pool(self, x: torch.Tensor) -> torch.Tensor:
        if not self._pooling.symmetric:
            return self._unscaled(x)
        graph, form = self._graph, self._form
        scale = shared_tensor(degree_scale(graph, form, summing(graph, form)))[:, None]
        return self._unscaled(x * scale) * scale


class BlockWiring(Wiring):
    """`matrix` is the `block_matrix` of `links`; or, once those are None, some of its rows."""

    def __init__(
        self, graph: Graph, positions: Array, matrix: SparseMatrix, reduce: str, links: Links | None = None
    ) -> None:
        self.links, self.matrix, self._reduce, self._graph = links, matrix, reduce, graph
        self.positions, self.num_targets = positions, matrix.shape[0]

    def narrowed(self, numbering: Numbering) -> "BlockWiring":
        """Only the targets in `numbering`, whose sources join it."""
        rows = sparse_rows(self.matrix, numbering.positions)
        columns = numbering.add(rows.columns).astype(rows.columns.dtype)
        matrix = SparseMatrix.unchecked(numbering.count, rows.offsets, columns, rows.held_values)
        return BlockWiring(self._graph, self.positions[numbering.positions], matrix, self._reduce)

    @cached_property
    def edges(self) -> Edges:
        return Edges(self.matrix, self.positions, self._graph.num_vertices)

    def pool(self, x: torch.Tensor) -> torch.Tensor:
        return self.edges.maximum(x) if self._reduce == "max" else block_product(self.matrix, x)


@dataclass
class View:
    """What one forward pass sees. `x` has the first wiring's rows, as a tensor or a SparseInput.

    A batch's is None until its wirings are settled.
    """

    x: Any
    wirings: list[Any]  # for each layer
    batch: Batch | None = None

    def for_seeds(self, count: int) -> "View":
        """Of a subgraph, only what the outputs of its first `count` rows depend on."""
        if count == self.wirings[-1].num_targets or any(type(one) is not BlockWiring for one in self.wirings):
            return self
        numbering = Numbering(np.arange(count))
        return View(None, [wiring.narrowed(numbering) for wiring in self.wirings[::-1]][::-1], self.batch)
