"""A model in differentiable form, for the whole graph and for mini-batches.

Parameters have PyG's names.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import torch

from ..gnn.block_matrices import Links
from ..gnn.feature_rows import FeatureRows
from ..gnn.features import Features
from ..gnn.layer_edges import layer_graphs, layer_matrices
from ..gnn.layouts import require_edges
from ..gnn.mini_batches import feature_rows
from ..gnn.models.stack import Stack
from ..graph.batch import Batch
from ..graph.graph import Graph
from ..graph.packed import PackedMatrix
from ..operators.matrix.sparse import SparseMatrix
from ..runtime.arrays import Array
from ..runtime.memory import require_memory
from .dropout import NO_DROPOUT, Dropout
from .operations import DroppedInput, TorchOperations
from .packed_input import PackedInput, first_input
from .plugins import Plugin
from .products import SparseInput
from .pytorch import shared_tensor
from .quantized import QuantizedTraining
from .wiring import BlockWiring, View, WholeWiring

_LIVE_COPIES = 6  # of a layer's rows: those kept for the backward pass, and their gradients
_EDGE_INDICES = 8  # floats' worth for each edge: its ends and its name


class Network:
    """`model`, on one graph and its features. `parameters` start as copies of the model's weights."""

    def __init__(self, model: Stack, graph: Graph, features: Features) -> None:
        self.model, self.graph, self.features = model, graph, features
        self.pooling = model.layers[0].pooling
        self._quantized = QuantizedTraining(graph, features)
        untrained = {prefix + key for prefix in model.prefixes for key in model.layer_class.untrained_keys}
        self.parameters = {
            key: torch.tensor(value, requires_grad=key not in untrained)
            for key, value in model.weights.items()
        }

    def _check_room(self) -> None:
        model, graph = self.model, self.graph
        widths = sum(layer.product_width for layer in model.layers) + model.outputs
        floats = _LIVE_COPIES * graph.num_vertices * widths
        edges = graph.num_arcs + graph.num_vertices
        if model.layer_class.attends:
            require_edges(graph, model.name)
            floats += edges * (_LIVE_COPIES * sum(layer.heads for layer in model.layers) + _EDGE_INDICES)
        elif self.pooling.reduce == "max":
            sent = [layer.message_width for layer in model.layers]
            floats += edges * (sum(sent) + 3 * max(sent) + _EDGE_INDICES)
        require_memory(4 * floats, f"training {model.name} on the whole of this graph")

    def wirings_of(self, graph: Graph) -> list[WholeWiring]:
        """For each layer. The graph is the network's, or that with fewer edges."""
        graphs = layer_graphs(graph, len(self.model.layers))
        distinct = {id(one): one for one in graphs}
        wirings = {name: WholeWiring(one, self.pooling) for name, one in distinct.items()}
        return [wirings[id(one)] for one in graphs]

    @cached_property
    def whole(self) -> View:
        """Its rows are in the internal order."""
        self._check_room()
        model, wirings = self.model, self.wirings_of(self.graph)
        x = first_input(
            self.features, self.graph, model.takes_sparse_features, model.settings["normalize_features"]
        )
        return View(_tensor(x, wirings[0].positions, is_reused=True), wirings)

    @cached_property
    def feature_rows(self) -> FeatureRows:
        return feature_rows(self.model, self.graph, self.features)

    def view_of(self, links: Sequence[Links], batch: Batch | None = None, graph: Graph | None = None) -> View:
        """`links` has each layer's. Their edges are those of `graph`, by default the network's."""
        pairs = zip(links, layer_matrices(graph or self.graph, links, self.pooling), strict=True)
        reduce = self.pooling.reduce
        return View(
            None, [BlockWiring(self.graph, one.vertices, at, reduce, one) for one, at in pairs], batch
        )

    def with_features(self, view: View) -> View:
        if view.x is not None:
            return view
        positions = view.wirings[0].positions
        return replace(view, x=_tensor(self.feature_rows(positions), positions, is_reused=False))

    def weights(self) -> dict[str, Array]:
        return self._quantized.saved(self.parameters, len(self.model.layers))

    def _layer(self, number: int, x: Any, view: View, dropout: Dropout, plugins: Sequence[Plugin]) -> Any:
        prefix, wiring, correction = f"convs.{number}.", view.wirings[number], None
        own = self._quantized.weights(self.parameters, prefix)
        if number:
            x = self._quantized.rounding.rows(number, x, wiring.positions, dropout)
        for plugin in plugins:
            own, x = plugin.weights(number, own), plugin.inputs(number, x, view)
            if (more := plugin.correction(number, view)) is not None:
                correction = more if correction is None else correction + more
        layer, mask = self.model.layers[number], dropout.at(prefix)
        on_input = self._quantized.rounding.dropout(number, mask)
        x = on_input(x, wiring.positions) if isinstance(x, torch.Tensor) else DroppedInput(x, on_input)
        ops = TorchOperations(layer, own, wiring, mask, self._quantized, correction)
        return layer.forward(ops, x, self.model.activation_after(number))

    def __call__(
        self, dropout: Dropout = NO_DROPOUT, view: View | None = None, plugins: Sequence[Plugin] = ()
    ) -> torch.Tensor:
        """A row for each target of the last layer; by default, of the whole graph."""
        model, view, outputs = self.model, self.with_features(view or self.whole), []
        x, last = view.x, view.wirings[-1]
        for number in range(len(model.layers)):
            x = self._layer(number, x, view, dropout, plugins)
            if number in model.head:
                outputs.append(last.targets_of(x))
        if not model.head:
            return x
        read = dropout.at("head")(torch.cat(outputs, 1), last.positions[: last.num_targets])
        own = self._quantized.weights(self.parameters, "lin.")
        return self._quantized.linear(read, own["weight"], own["bias"])


def _tensor(x: Any, positions: Array, is_reused: bool) -> Any:
    if isinstance(x, PackedMatrix):
        return PackedInput(x, positions)
    return SparseInput(x, positions, is_reused) if isinstance(x, SparseMatrix) else shared_tensor(x)
