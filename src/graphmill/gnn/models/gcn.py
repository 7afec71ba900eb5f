"""GCN.

Result: each layer gives D^-1/2 (A + I) D^-1/2 X W + b, with exactly one loop at each vertex.

Method: "mp" weights each message; "spmm" multiplies by the matrix, built by SpGEMM. "fused" stores no
value for an edge: it scales rows by D^-1/2 before summing and after.

Paper: Kipf and Welling, "Semi-Supervised Classification with Graph Convolutional Networks", ICLR 2017.
"""

import copy
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, ClassVar

from ...errors import InputError
from ...graph.graph import Graph
from ...operators.matrix.gemm import gemm
from ...operators.matrix.operands import Dense
from ...operators.matrix.sparse import SparseMatrix
from ...runtime.arrays import Array
from ..block_matrices import Pooling
from ..graph_matrices import Form, degree_scale, normalized_entries, normalized_product
from ..layouts import summing
from ..model import Shapes
from ..passing import FUSED, SPMM, aggregate, is_better_multiplied, scaled_rows
from ..weights import Weights, listed
from .keys import optional_bias
from .stack import Stack, block_reduction, joined_weights, transforms_first


class GcnLayer:
    def __init__(
        self, weights: Weights, prefix: str, inputs: int | None, settings: Mapping[str, Any]
    ) -> None:
        self.bare_key = None if f"{prefix}lin.weight" in weights else f"{prefix}weight"
        if self.bare_key:
            self.weight = weights.take(self.bare_key, inputs, None)
        else:
            self.weight = weights.linear(f"{prefix}lin.weight", inputs)
        self.inputs, self.outputs = self.weight.shape
        self.bias = optional_bias(weights, prefix, self.outputs)
        self.reduce, self.normalizes = settings["aggregation"], settings["normalize"]
        weighted = settings["use_weights"]
        # As in PyG, `improved` acts only with edge weights, and loops are added only when normalising.
        loop_weight = 2.0 if settings["improved"] and weighted else 1.0
        self.form = Form(settings["add_self_loops"] and self.normalizes, weighted, loop_weight)
        self.pooling = Pooling(self.form, self.reduce, self.normalizes)

    def __call__(self, graph: Graph, x: Any, mode: str, activation: str) -> Dense:
        matrix, scale = summing(graph, self.form, mode), None
        if self.normalizes and mode != FUSED and isinstance(matrix, SparseMatrix):
            # A product adds up parallel edges, which only a sum does not notice.
            by_product = mode == SPMM and self.reduce == "sum"
            matrix = (normalized_product if by_product else normalized_entries)(graph, self.form)
        elif self.normalizes:
            scale = degree_scale(graph, self.form, matrix)
        return self._apply(matrix, self.reduce, scale, x, mode, activation)

    def on_block(self, matrix: SparseMatrix, x: Any, mode: str, activation: str) -> Dense:
        return self._apply(matrix, block_reduction(self.reduce), None, x, mode, activation)

    def split_off(self) -> "tuple[Array, GcnLayer] | None":
        if self.reduce == "max":
            return None
        rest = copy.copy(self)
        joined, (rest.weight,) = joined_weights(self.weight)
        return joined, rest

    def _apply(self, matrix: Any, reduce: str, scale: Any, x: Any, mode: str, activation: str) -> Dense:
        last = {"bias": self.bias, "activation": activation}
        is_first = transforms_first(x, self.outputs, reduce, mode, usually=True)
        if is_first or is_better_multiplied(matrix, x, reduce):
            x = gemm(x, self.weight, scale=scale)
            return aggregate(matrix, x, reduce, mode=mode, scale=scale, **last)
        x = aggregate(matrix, x if scale is None else scaled_rows(x, scale), reduce, scale=scale)
        return gemm(x, self.weight, **last)


class GCN(Stack):
    name = "gcn"
    defaults: ClassVar = {
        **Stack.defaults,
        "aggregation": "sum",
        "use_weights": False,
        "normalize": True,
        "add_self_loops": True,
        "improved": False,
    }
    own_keys = r"lin\.weight|weight|bias"
    needed_keys: ClassVar = {"lin.weight": r"(lin\.)?weight"}
    optional_keys = ("bias",)

    @staticmethod
    def layer_shapes(inputs: int, outputs: int) -> Shapes:
        return {"lin.weight": (outputs, inputs), "bias": (outputs,)}

    def build(self, weights: Weights) -> None:
        """A bare `weight` is PyG 1.7's GCNConv, but it is also what any Linear saves."""
        super().build(weights)
        bare = [layer.bare_key for layer in self.layers if layer.bare_key]
        if 0 < len(bare) < len(self.layers):
            raise InputError(
                f"these are not weights of gcn: {listed(bare)} may be a Linear, but is no GCNConv"
            )
        if bare and self._fits_transposed():
            raise InputError(
                f"{listed(bare)} may be GCNConv layers of PyG 1.7 or Linear ones, whose shapes are alike; "
                "if they are GCNConv, transpose each and rename its `weight` to `lin.weight`"
            )

    def _fits_transposed(self) -> bool:
        """Whether the shapes would also do as a Linear keeps them, with a row for each output."""
        biases_fit = all(layer.bias is None or layer.inputs == layer.outputs for layer in self.layers)
        return biases_fit and all(one.inputs == after.outputs for one, after in pairwise(self.layers))

    def layer(self, weights: Weights, prefix: str, inputs: int | None, following: str | None) -> GcnLayer:
        return GcnLayer(weights, prefix, inputs, self.settings)
