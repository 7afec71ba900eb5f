"""Layers in a row, as in PyG's GCN, GIN, GraphSAGE and GAT models."""

import copy
import re
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, Protocol

import numpy as np

from ...errors import InputError
from ...graph.graph import Graph
from ...operators.matrix.finish import ACTIVATIONS
from ...operators.matrix.gemm import gemm
from ...operators.matrix.operands import Dense
from ...operators.matrix.rows import index_select
from ...operators.matrix.sparse import SparseMatrix
from ...operators.matrix.spmm import REDUCTIONS
from ...runtime.arrays import Array
from ...runtime.checks import one_of
from ..block_matrices import Pooling
from ..layer_edges import layer_graphs, require_layers
from ..model import Model, Shapes
from ..passing import FUSED
from ..quantized import Quantized
from ..selections import read_selections
from ..skipping import SkippingPass, Thresholds, thresholds_of, without_redundant
from ..weights import Weights, fixed
from .keys import Linear, batch_norm, layer_prefixes, linear


class Layer(Protocol):
    inputs: int
    outputs: int
    pooling: Pooling

    def __call__(self, graph: Graph, x: Any, mode: str, activation: str) -> Dense: ...

    def on_block(self, matrix: SparseMatrix, x: Any, mode: str, activation: str) -> Dense:
        """The targets' rows, from a `block_matrix` and the sources' rows."""

    def split_off(self) -> "tuple[Array, Layer] | None":
        """A matrix, and a layer that gives the same for the input times that matrix; if there are such."""


def joined_weights(*weights: Array | None) -> tuple[Array, list[Any]]:
    """These side by side; and in each one's place, what picks its columns out of a product with that."""
    joined = np.hstack([one for one in weights if one is not None])
    ends = np.cumsum([0 if one is None else one.shape[1] for one in weights])
    picks = np.split(np.eye(joined.shape[1]), ends[:-1], axis=1)
    return fixed(joined), [
        None if one is None else fixed(pick) for one, pick in zip(weights, picks, strict=True)
    ]


def leading_rows(x: Any, count: int) -> Any:
    """A block's targets are the first of its sources."""
    if count == x.shape[0]:
        return x
    if isinstance(x, SparseMatrix):
        end = x.offsets[count]
        values = None if x._values is None else x._values[:end]
        return SparseMatrix._of(x.shape[1], x.offsets[: count + 1], x.columns[:end], values)
    return x[:count] if isinstance(x, np.ndarray) else index_select(x, np.arange(count))


def block_reduction(reduce: str) -> str:
    return "sum" if reduce == "mean" else reduce


def transforms_first(x: Any, outputs: int, reduce: str, mode: str, usually: bool) -> bool:
    """Whether to apply the weights before aggregating. Mode "fused" aggregates the narrower rows.

    The other modes keep PyG's order, `usually`. So does a maximum, which does not commute with weights.
    """
    if mode != FUSED or reduce == "max":
        return usually
    return isinstance(x, SparseMatrix) or outputs <= x.shape[1]


def stacked_shapes(layers: Sequence[Shapes]) -> Shapes:
    return {
        f"convs.{number}.{key}": shape for number, layer in enumerate(layers) for key, shape in layer.items()
    }


class Stack(Model):
    """Between layers come a batch norm, if the weights have one, and the activation.

    With `jk`, they also follow the last layer, and a Linear reads its output ("last") or every
    layer's ("cat").
    """

    defaults: ClassVar[Mapping[str, Any]] = {"activation": "relu", "jk": "none"}
    takes_sparse_features = _takes_packed_features = True
    own_keys: ClassVar[str]  # these three as `layer_prefixes` takes them
    needed_keys: ClassVar[Mapping[str, str]]
    optional_keys: ClassVar[Sequence[str]]
    _thresholds: Thresholds | None = None

    @staticmethod
    @abstractmethod
    def layer_shapes(inputs: int, outputs: int) -> Shapes: ...

    @abstractmethod
    def layer(self, weights: Weights, prefix: str, inputs: int | None, following: str | None) -> Layer:
        """`following` is the next layer's prefix."""

    @classmethod
    def shapes(cls, widths: list[int]) -> Shapes:
        return stacked_shapes([cls.layer_shapes(*pair) for pair in pairwise(widths)])

    @property
    def widths(self) -> list[int]:
        return [self.inputs, *(layer.outputs for layer in self.layers[:-1]), self.outputs]

    @property
    def _has_pyg_keys(self) -> bool:
        """Whether the layers are named and shaped as in PyG's own models, perhaps inside a wrapper."""
        hidden = {layer.outputs for layer in (self.layers if self.head else self.layers[:-1])}
        return len(hidden) < 2 and all(
            re.fullmatch(r"(.*\.)?convs\.[0-9]+\.", prefix) for prefix in self._prefixes
        )

    @property
    def _activates(self) -> bool:
        return len(self.layers) > 1 or bool(self.head)

    def _widest(self) -> int:
        return max(self.widths[0 if self.settings.get("aggregation") == "max" else 1 :])

    def build(self, weights: Weights) -> None:
        one_of("activation", self.settings["activation"], ACTIVATIONS)
        one_of("aggregation", self.settings.get("aggregation", "sum"), REDUCTIONS)
        jk = one_of("jk", self.settings["jk"], ("none", "last", "cat"))
        prefixes = layer_prefixes(weights, self.own_keys, self.needed_keys, self.optional_keys)
        self._prefixes, base = prefixes, prefixes[0].rpartition("convs.")[0]
        self.layers: list[Any] = []
        self.norms: list[Linear | None] = []  # each a diagonal matrix and a shift
        for number, (prefix, following) in enumerate(pairwise([*prefixes, None])):
            layer = self.layer(
                weights, str(prefix), self.layers[-1].outputs if self.layers else None, following
            )
            norm = None
            if following or jk != "none":
                norm = batch_norm(weights, f"{base}norms.{number}.module.", layer.outputs)
            self.layers.append(layer)
            self.norms.append(norm and Linear(fixed(np.diag(norm[0])), fixed(norm[1])))
        self.inputs, self.outputs = self.layers[0].inputs, self.layers[-1].outputs
        self._quantized = Quantized(weights, len(self.layers))
        self._selections = read_selections(weights)
        self.head: dict[int, Linear] = {}  # the last Linear's share of each layer that it reads
        if jk != "none":
            self._build_head(weights, base, range(0 if jk == "cat" else len(prefixes) - 1, len(prefixes)))
        elif f"{base}lin.weight" in weights and f"{base}lin.weight" not in weights._taken:
            weights._refuse(
                [],
                advice='a last Linear needs the setting jk: "last" or "cat" ("max" is unsupported)',
            )

    def _build_head(self, weights: Weights, base: str, numbers: range) -> None:
        ends = np.cumsum([0, *(self.layers[number].outputs for number in numbers)]).tolist()
        if f"{base}lin.weight" not in weights:
            raise InputError(f"jk needs the key {base}lin.weight")
        whole = linear(weights, f"{base}lin.", ends[-1])
        for number, (start, end) in zip(numbers, pairwise(ends), strict=True):
            self.head[number] = Linear(fixed(whole.weight[start:end]), None if start else whole.bias)
        self.outputs = whole.weight.shape[1]

    def _through(self, number: int, layer: Callable[[str], Dense]) -> Dense:
        """A layer, given as a function of its activation, and then what follows it."""
        activation = self.settings["activation"] if self.head or number < len(self.layers) - 1 else "none"
        if norm := self.norms[number]:
            return gemm(layer("none"), norm.weight, bias=norm.bias, activation=activation)
        return layer(activation)

    def _pruning(self, graph: Graph) -> "Stack":
        require_layers(graph, len(self.layers))
        if (thresholds := thresholds_of(graph)) is None:
            return self
        model = copy.copy(self)
        model._thresholds = thresholds
        return model

    def _on_block(self, number: int, matrix: SparseMatrix, x: Any, mode: str, layer: Any = None) -> Dense:
        """`layer` stands in for the model's own."""
        if number and self._thresholds:
            matrix = without_redundant(matrix, x, self._thresholds.edge, self.layers[number].pooling.reduce)
        return self._on_matrix(number, matrix, x, mode, layer)

    def _on_matrix(self, number: int, matrix: SparseMatrix, x: Any, mode: str, layer: Any = None) -> Dense:
        x = self._quantized.layer_input(number, x)
        return self._through(number, partial((layer or self.layers[number]).on_block, matrix, x, mode))

    def _read(self, number: int, x: Dense, out: Dense | None) -> Dense | None:
        """The output so far, once layer `number` has given `x`."""
        if share := self.head.get(number):
            return gemm(x, share.weight, add=out, bias=share.bias)
        return x if number == len(self.layers) - 1 else out

    def forward(self, graph: Any, x: Any, mode: str) -> Dense:
        out, graphs = None, layer_graphs(graph._graph, len(self.layers))
        skipping = self._thresholds and SkippingPass(self, self._thresholds, graph.num_vertices)
        for number, layer in enumerate(self.layers):
            if number and skipping:
                x = skipping(number, graphs[number], x, mode)
            else:
                x = self._quantized.layer_input(number, x)
                x = self._through(number, partial(layer, graphs[number], x, mode))
            out = self._read(number, x, out)
        return out
