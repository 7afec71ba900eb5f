"""Layers in a row, as in PyG's GCN, GIN, GraphSAGE and GAT models."""

import copy
import functools
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np

from ...errors import InputError
from ...graph.graph import Graph
from ...operators.matrix.finish import ACTIVATIONS
from ...operators.matrix.operands import Dense, dense
from ...operators.matrix.sparse import SparseMatrix
from ...operators.matrix.spmm import REDUCTIONS
from ...runtime.arrays import Array
from ...runtime.checks import one_of
from ..features import Features
from ..layer_edges import layer_graphs, require_layers
from ..layers.base import Layer, Settings
from ..layers.native import KERNELS, NativeOperations
from ..layers.parameters import BatchNorm, LayerWeights, Linear
from ..model import Model, Shapes
from ..passing import FUSED
from ..programs import program_for
from ..quantized import Quantized
from ..selections import read_selections
from ..skipping import SkippingPass, Thresholds, thresholds_of, without_redundant
from ..weights import Weights, fixed
from .keys import layer_prefixes


def stacked_shapes(layers: Sequence[Shapes]) -> Shapes:
    return {
        f"convs.{number}.{key}": shape for number, layer in enumerate(layers) for key, shape in layer.items()
    }


def attends(kind: type[Model]) -> bool:
    return issubclass(kind, Stack) and kind.layer_class.attends


def follows_layouts(kind: type[Model]) -> bool:
    """Whether it takes its sums over neighbours from a graph's blocks or merged neighbours."""
    return issubclass(kind, Stack) and not kind.layer_class.attends


class Stack(Model):
    """Between layers come a batch norm, if the weights have one, and the activation.

    With `jk`, they also follow the last layer, and a Linear reads its output ("last") or every
    layer's ("cat").
    """

    layer_class: ClassVar[type[Layer]]
    _takes_packed_features = True
    _thresholds: Thresholds | None = None

    def __init_subclass__(cls, layer: type[Layer] | None = None) -> None:
        if layer:
            cls.layer_class, cls.name = layer, layer.name
            cls.defaults = {"activation": "relu", "jk": "none", **layer.defaults}

    @classmethod
    def shapes(cls, widths: list[int], heads: int = 1, averages_last: bool = True) -> Shapes:
        options: list[dict[str, Any]] = [{} for _ in widths[1:]]
        if cls.layer_class.attends:
            options = [{"heads": heads} for _ in widths[1:]]
            options[-1]["averages"] = averages_last
        pairs = zip(pairwise(widths), options, strict=True)
        return stacked_shapes([cls.layer_class.shapes(*pair, **own) for pair, own in pairs])

    @classmethod
    def shapes_with_head(cls, widths: list[int], hidden: int, heads: int, settings: Settings) -> Shapes:
        """With `jk` the last layer is `hidden` wide too, and a Linear gives the outputs."""
        jk, last_heads = settings.get("jk", "none"), settings.get("last_heads", "auto")
        if jk == "none":
            return cls.shapes(widths, heads, averages_last=last_heads != "concat")
        shapes = cls.shapes([*widths[:-1], hidden], heads, averages_last=last_heads == "mean")
        read = hidden * (len(widths) - 1) if jk == "cat" else hidden
        return shapes | {"lin.weight": (widths[-1], read), "lin.bias": (widths[-1],)}

    @classmethod
    def first_weights(cls, shapes: Shapes, seed: int) -> dict[str, Array]:
        """Those that training starts from."""
        random = np.random.default_rng(seed)
        return {key: cls.layer_class.first_values(key, shape, random) for key, shape in shapes.items()}

    @property
    def widths(self) -> list[int]:
        return [self.inputs, *(layer.outputs for layer in self.layers[:-1]), self.outputs]

    @property
    def has_pyg_keys(self) -> bool:
        """Whether the layers are named and shaped as in PyG's own models, perhaps inside a wrapper."""
        hidden = {layer.outputs for layer in (self.layers if self.head else self.layers[:-1])}
        is_uniform = len(hidden) < 2 and len({layer.heads for layer in self.layers}) == 1
        is_listed = all(re.fullmatch(r"(.*\.)?convs\.[0-9]+\.", prefix) for prefix in self.prefixes)
        return is_uniform and is_listed and self.layers[0].is_as_in_pyg_models

    @property
    def uses_activation(self) -> bool:
        return len(self.layers) > 1 or bool(self.head) or self.layers[0].activates_inside

    def activation_after(self, number: int) -> str:
        return self.settings["activation"] if self.head or number < len(self.layers) - 1 else "none"

    def widest_layer(self) -> int:
        return max(self.widths[0 if self.settings.get("aggregation") == "max" else 1 :])

    def build(self, weights: Weights) -> None:
        one_of("activation", self.settings["activation"], ACTIVATIONS)
        one_of("aggregation", self.settings.get("aggregation", "sum"), REDUCTIONS)
        jk = one_of("jk", self.settings["jk"], ("none", "last", "cat"))
        self.prefixes = layer_prefixes(weights, self.layer_class)
        outer = LayerWeights(weights, self.prefixes[0].rpartition("convs.")[0])
        self.layers: list[Any] = []
        self.norms: list[BatchNorm | None] = []
        for number, (prefix, after) in enumerate(pairwise([*self.prefixes, None])):
            own = LayerWeights(weights, str(prefix), LayerWeights(weights, after) if after else None)
            layer = self.layer_class(own, self.layers[-1].outputs if number else None, self.settings)
            may_have_norm = after or jk != "none"
            self.layers.append(layer)
            self.norms.append(
                outer.batch_norm(f"norms.{number}.module.", layer.outputs) if may_have_norm else None
            )
        self.inputs, self.outputs = self.layers[0].inputs, self.layers[-1].outputs
        self.takes_sparse_features = bool(self.layers[0].input_linears)
        self.quantized_training = Quantized(weights, len(self.layers))
        self.edge_selections = read_selections(weights)
        self._build_head(outer, jk)
        self.layer_class.check_stack(self.layers)

    def _build_head(self, weights: LayerWeights, jk: str) -> None:
        self.head: dict[int, Linear] = {}  # the last Linear's share of each layer that it reads
        key = f"{weights.prefix}lin.weight"
        if jk == "none":
            if key in weights.whole.unused():
                advice = 'a last Linear needs the setting jk: "last" or "cat" ("max" is unsupported)'
                weights.whole.refuse([], advice=advice)
            return
        if key not in weights.whole:
            raise InputError(f"jk needs the key {key}")
        numbers = range(0 if jk == "cat" else len(self.layers) - 1, len(self.layers))
        self.last_linear = weights.linear("lin.", sum(self.layers[number].outputs for number in numbers))
        first, self.outputs = 0, self.last_linear.outputs
        for number in numbers:
            rows = self.last_linear.weight[first : first + self.layers[number].outputs]
            self.head[number] = Linear(fixed(rows), None if first else self.last_linear.bias)
            first += len(rows)

    def _through(self, number: int, layer: Layer, ops: NativeOperations, x: Any) -> Dense:
        """Layer `number`, or one that stands in for it, and then what follows it."""
        x, activation = self.quantized_training.layer_input(number, x), self.activation_after(number)
        if norm := self.norms[number]:
            return ops.linear(layer.forward(ops, x, "none"), norm.as_linear, activation)
        return layer.forward(ops, x, activation)

    def pruning_on(self, graph: Graph) -> "Stack":
        require_layers(graph, len(self.layers))
        if (thresholds := thresholds_of(graph)) is None:
            return self
        model = copy.copy(self)
        model._thresholds = thresholds
        return model

    def _on_batches(self, graph: Graph, features: Features, mode: str) -> Array:
        from ..mini_batches import infer  # loading the samplers would slow every other run

        return infer(self, graph, features, mode)

    def on_block(self, number: int, matrix: SparseMatrix, x: Any, mode: str, layer: Any = None) -> Dense:
        """The targets' rows, from a `block_matrix` and the sources' rows. `layer` stands in for its own."""
        if number and self._thresholds:
            matrix = without_redundant(matrix, x, self._thresholds.edge, self.layers[number].pooling.reduce)
        return self.on_matrix(number, matrix, x, mode, layer)

    def on_matrix(self, number: int, matrix: SparseMatrix, x: Any, mode: str, layer: Any = None) -> Dense:
        layer = layer or self.layers[number]
        return self._through(number, layer, NativeOperations.on_block(layer, matrix, mode), x)

    def output_after(self, number: int, x: Dense, out: Dense | None, kernels: Any = KERNELS) -> Dense | None:
        """The output so far, once layer `number` has given `x`."""
        if share := self.head.get(number):
            return kernels.gemm(x, share.weight, add=out, bias=share.bias)
        return x if number == len(self.layers) - 1 else out

    def _layer_by_layer(self, graph: Graph, mode: str, kernels: Any, x: Any) -> Any:
        out, graphs = None, layer_graphs(graph, len(self.layers))
        skipping = self._thresholds and SkippingPass(self, self._thresholds, graph.num_vertices)
        for number, layer in enumerate(self.layers):
            if number and skipping:
                x = skipping(number, graphs[number], x, mode)
            else:
                ops = NativeOperations.on_graph(layer, graphs[number], mode, kernels)
                x = self._through(number, layer, ops, x)
            out = self.output_after(number, x, out, kernels)
        return out

    def forward(self, graph: Any, x: Any, mode: str) -> Dense:
        work = functools.partial(self._layer_by_layer, graph._graph, mode)
        shape = graph.num_vertices, self.inputs
        if isinstance(x, np.ndarray):  # a program reads it by address, and another model may have made it
            x = dense(x, "x", shape)
        is_recorded = mode == FUSED and not self._thresholds and np.shape(x) == shape
        if is_recorded and (program := program_for(self, graph._graph, x, work)):
            return program(x)
        return work(KERNELS, x)
