"""The four models in differentiable form, for the whole graph and for mini-batches.

Parameters have PyG's names.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import torch
from torch.nn import functional

from ..gnn.block_matrices import Links
from ..gnn.feature_rows import FeatureRows
from ..gnn.features import Features
from ..gnn.layer_edges import layer_graphs, layer_matrices
from ..gnn.layouts import require_edges
from ..gnn.models.stack import Stack
from ..graph.batch import Batch
from ..graph.graph import Graph
from ..graph.packed import PackedMatrix
from ..operators.matrix.sparse import SparseMatrix
from ..preprocess.sample._inference import feature_rows
from ..runtime.arrays import Array
from ..runtime.memory import require_memory
from .dropout import NO_DROPOUT, Dropout
from .packed_input import PackedInput, first_input
from .plugins import Plugin
from .products import SparseInput
from .pytorch import activation, shared_tensor
from .quantized import QuantizedTraining
from .wiring import BlockWiring, View, WholeWiring, Wiring

_LIVE_COPIES = 6  # of a layer's rows: those kept for the backward pass, and their gradients


class _Input(NamedTuple):
    """A layer's input after dropout. `rows` is None while it is sparse."""

    times: Callable[..., torch.Tensor]  # a weight; and for only the first rows, how many
    rows: Any
    wiring: Wiring
    correction: torch.Tensor | None

    def pooled(self, weight: torch.Tensor, product: torch.Tensor | None = None) -> torch.Tensor:
        """`product` is the input times the weight, if that is known."""
        out = self.wiring.pool(self.times(weight) if product is None else product)
        return out if self.correction is None else out + functional.linear(self.correction, weight)


class Network:
    """`model`, on one graph and its features. `parameters` start as copies of the model's weights."""

    def __init__(self, model: Stack, graph: Graph, features: Features) -> None:
        self.model, self.graph, self.features = model, graph, features
        self.pooling = model.layers[0].pooling
        self._quantized, name = QuantizedTraining(graph, features), model.settings["activation"]
        self._activation = self._quantized.activation(name, activation(name))
        self.parameters = {
            key: torch.tensor(value, requires_grad=not key.endswith(".eps"))
            for key, value in model.weights.items()
        }

    def _check_room(self) -> None:
        model, graph = self.model, self.graph
        widths = [layer.weight.shape[1] if model.name == "gat" else layer.outputs for layer in model.layers]
        floats = _LIVE_COPIES * graph.num_vertices * (sum(widths) + model.outputs)
        if model.name == "gat":
            require_edges(graph, "gat")
        if model.name == "gat" or self.pooling.reduce == "max":
            sent = widths if model.name in ("gat", "gcn") else [layer.inputs for layer in model.layers]
            floats += (graph.num_arcs + graph.num_vertices) * (sum(sent) + 3 * max(sent) + 8)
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

    def _gcn(self, own: dict[str, Any], x: _Input, _layer: Any, _mask: Dropout) -> torch.Tensor:
        return x.pooled(own["lin.weight"]) + own["bias"]

    def _sage(self, own: dict[str, Any], x: _Input, layer: Any, _mask: Dropout) -> torch.Tensor:
        if self.pooling.reduce == "max":
            out = functional.linear(x.wiring.pool(x.rows), own["lin_l.weight"])
        else:
            out = x.pooled(own["lin_l.weight"])
        out = out + own["lin_l.bias"] + x.times(own["lin_r.weight"], x.wiring.num_targets)
        return functional.normalize(out) if layer.normalizes else out

    def _gin(self, own: dict[str, Any], x: _Input, _layer: Any, _mask: Dropout) -> torch.Tensor:
        first, wiring = own["nn.lins.0.weight"], x.wiring
        if self.pooling.reduce == "max":
            h = functional.linear((1 + own["eps"]) * wiring.targets_of(x.rows) + wiring.pool(x.rows), first)
        else:
            h = x.times(first)
            h = (1 + own["eps"]) * wiring.targets_of(h) + x.pooled(first, h)
        h = self._activation(h + own["nn.lins.0.bias"])
        return self._quantized.linear(h, own["nn.lins.1.weight"], own["nn.lins.1.bias"])

    def _gat(self, own: dict[str, Any], x: _Input, layer: Any, mask: Dropout) -> torch.Tensor:
        edges, h = x.wiring.edges, x.times(own["lin.weight"]).unflatten(1, (layer.heads, -1))
        sent, received = ((h * own[key]).sum(2) for key in ("att_src", "att_dst"))
        scores = sent.index_select(0, edges.sources) + received.index_select(0, edges.targets)
        shares = mask.at("attention")(edges.softmax(functional.leaky_relu(scores, layer.slope)), edges.names)
        out = edges.add_up(h.index_select(0, edges.sources) * shares[:, :, None])
        return (out.mean(1) if layer.outputs < layer.weight.shape[1] else out.flatten(1)) + own["bias"]

    def _layer(self, number: int, x: Any, view: View, dropout: Dropout, plugins: Sequence[Plugin]) -> Any:
        prefix, wiring, correction = f"convs.{number}.", view.wirings[number], None
        own = self._quantized.weights(self.parameters, prefix)
        if number:
            x = self._quantized.rounding.rows(number, x, wiring.positions, dropout)
        for plugin in plugins:
            own, x = plugin.weights(number, own), plugin.inputs(number, x, view)
            if (more := plugin.correction(number, view)) is not None:
                correction = more if correction is None else correction + more
        mask = dropout.at(prefix)
        on_input = self._quantized.rounding.dropout(number, mask)
        given = _Input(*_dropped(x, on_input, wiring.positions, self._quantized.linear), wiring, correction)
        return getattr(self, f"_{self.model.name}")(own, given, self.model.layers[number], mask)

    def __call__(
        self, dropout: Dropout = NO_DROPOUT, view: View | None = None, plugins: Sequence[Plugin] = ()
    ) -> torch.Tensor:
        """A row for each target of the last layer; by default, of the whole graph."""
        model, view, outputs = self.model, self.with_features(view or self.whole), []
        x, last = view.x, view.wirings[-1]
        for number, layer in enumerate(model.layers):
            x = self._layer(number, x, view, dropout, plugins)
            if model.head or layer is not model.layers[-1]:
                x = self._activation(x)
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


def _dropped(x: Any, mask: Dropout, positions: Array, linear: Any) -> tuple[Callable[..., torch.Tensor], Any]:
    if isinstance(x, SparseInput | PackedInput):
        return lambda weight, count=None: x.times(weight.T, mask, count), None
    rows = mask(x, positions)

    def times(weight: torch.Tensor, count: int | None = None) -> torch.Tensor:
        return linear(rows if count in (None, len(rows)) else rows[:count], weight)

    return times, rows
