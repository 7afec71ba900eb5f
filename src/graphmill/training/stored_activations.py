"""Two ways to train with few neighbours by remembering the others' activations.

VR-GCN: a layer's sum over neighbours is that of their remembered activations, which is exact and needs no
gradient, plus a sampled sum of how far each has moved since. The features never move, so the first layer
is exact. Paper: Chen, Zhu and Song, "Stochastic Training of Graph Convolutional Networks with Variance
Reduction", ICML 2018; this is its estimator CV, with its pre-processed first layer.

SSE: a batch has one hop whatever the depth, since neighbours outside it speak through stored embeddings.
Steps of learning alternate with steps that move the store. Paper: Dai, Kozareva, Dai, Smola and Song,
"Learning Steady-States of Iterative Algorithms over Graphs", ICML 2018. The paper iterates one operator to
a fixed point; here each of the model's own layers has a store, so that the weights serve plain inference.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
import torch

from ..gnn.exact_pass import whole_links, within_reach
from ..gnn.mini_batches import sampler_for
from ..operators.matrix.rows import leading_rows
from ..operators.matrix.sparse import SparseMatrix
from ..operators.matrix.spmm import spmm
from ..runtime.arrays import Array, index_dtype
from ..runtime.memory import require_memory
from .network import Network
from .plugins import Plugin
from .wiring import View


class _Remembering(Plugin):
    """`stores[k]` has the input of layer k, from 1, for each vertex that a training vertex depends on."""

    def __init__(self, network: Network, trained: Array) -> None:
        super().__init__(network, trained)
        graph, layers = network.graph, network.model.layers
        self.reached = within_reach(graph, trained, len(layers) - 1)[-1]
        self.slots = np.zeros(graph.num_vertices, index_dtype(graph.num_vertices))
        self.slots[self.reached] = np.arange(len(self.reached))
        widths = {number: layer.inputs for number, layer in enumerate(layers) if number}
        require_memory(4 * len(self.reached) * sum(widths.values()), "the sampler's stored embeddings")
        self.stores = {at: np.zeros((len(self.reached), width), np.float32) for at, width in widths.items()}


class ControlVariate(_Remembering):
    _correction: torch.Tensor | None = None

    def view(self, view: View, epoch: int) -> View:
        whole = whole_links(self.network.graph, view.wirings[0].links.targets)
        exact = self.network.view_of([whole])
        return View(None, [*exact.wirings, *view.wirings[1:]], view.batch)

    def _by_slot(self, matrix: SparseMatrix, positions: Array) -> SparseMatrix:
        columns = self.slots[positions[matrix.columns]]
        return SparseMatrix.unchecked(len(self.reached), matrix.offsets, columns, matrix.held_values)

    def inputs(self, number: int, x: Any, view: View) -> Any:
        self._correction = None
        if number:
            store, sampled, whole = self.stores[number], view.wirings[number], view.wirings[0]
            rows = self.slots[sampled.positions]
            exact = self._by_slot(leading_rows(whole.matrix, sampled.num_targets), whole.positions)
            self._correction = torch.from_numpy(
                spmm(exact, store, add=spmm(sampled.matrix, store[rows]), add_factor=-1)
            )
            store[rows] = x.detach().numpy()
        return x

    def correction(self, number: int, view: View) -> torch.Tensor | None:
        return self._correction


class StoredEmbeddings(_Remembering):
    """The store's own batches pass over the vertices that it holds."""

    def __init__(self, network: Network, trained: Array) -> None:
        super().__init__(network, trained)
        self._sampler = sampler_for(network.graph, len(network.model.layers))
        self._is_moving, self._batches = False, self._endless()

    def _endless(self) -> Iterator[Array]:
        for number in count():
            epoch = self._sampler.epoch_at(number, self.reached)
            for first in range(0, len(epoch.order), epoch.size):
                yield epoch.pool[epoch.order[first : first + epoch.size]]

    def inputs(self, number: int, x: Any, view: View) -> Any:
        if not number:
            return x
        store, rows = self.stores[number], self.slots[view.wirings[number].positions]
        if self._is_moving:
            own, alpha = rows[: len(x)], self._sampler.step.alpha
            store[own] = (1 - alpha) * store[own] + alpha * x.numpy()
        return torch.cat([x, torch.from_numpy(store[rows[len(x) :]])])

    def after_step(self) -> None:
        if self.stores:
            network, self._is_moving = self.network, True
            links = [whole_links(network.graph, next(self._batches))] * len(network.model.layers)
            with torch.no_grad():
                network(view=network.view_of(links), plugins=[self])
            self._is_moving = False
