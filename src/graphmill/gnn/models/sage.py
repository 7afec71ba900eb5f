"""GraphSAGE.

Result: each layer gives mean(x of in-neighbours) W_l + b + x W_r. An empty mean is 0. With
`include_self`, as in gSuite, the vertex counts once among its own neighbours.

Paper: Hamilton, Ying and Leskovec, "Inductive Representation Learning on Large Graphs", NeurIPS 2017.
"""

import copy
from collections.abc import Mapping
from typing import Any, ClassVar

from ...graph.graph import Graph
from ...operators.matrix.gemm import gemm, gemm_both, gemm_sum
from ...operators.matrix.operands import Dense
from ...operators.matrix.rows import elementwise, unit_rows
from ...operators.matrix.sparse import SparseMatrix
from ...runtime.arrays import Array
from ..block_matrices import Pooling
from ..graph_matrices import Form
from ..layouts import summing
from ..model import Shapes
from ..passing import aggregate, is_better_multiplied
from ..weights import Weights
from .keys import linear
from .stack import Stack, block_reduction, joined_weights, leading_rows, transforms_first


class SageLayer:
    def __init__(
        self, weights: Weights, prefix: str, inputs: int | None, settings: Mapping[str, Any]
    ) -> None:
        self.neighbors = linear(weights, f"{prefix}lin_l.", inputs)
        self.inputs, self.outputs = self.neighbors.weight.shape
        self.root = self.projection = None
        if f"{prefix}lin_r.weight" in weights:
            self.root = weights.linear(f"{prefix}lin_r.weight", self.inputs, self.outputs)
        if f"{prefix}lin.weight" in weights:
            self.projection = linear(weights, f"{prefix}lin.", self.inputs, self.inputs)
        self.reduce, self.normalizes = settings["aggregation"], settings["normalize"]
        self.form = Form(self_loops=settings["include_self"])
        self.pooling = Pooling(self.form, self.reduce)

    def __call__(self, graph: Graph, x: Any, mode: str, activation: str) -> Dense:
        return self._apply(summing(graph, self.form, mode), self.reduce, x, x, mode, activation)

    def on_block(self, matrix: SparseMatrix, x: Any, mode: str, activation: str) -> Dense:
        targets = leading_rows(x, matrix.shape[0])
        return self._apply(matrix, block_reduction(self.reduce), targets, x, mode, activation)

    def split_off(self) -> "tuple[Array, SageLayer] | None":
        if self.reduce == "max" or self.projection:
            return None
        rest = copy.copy(self)
        joined, (pick, rest.root) = joined_weights(self.neighbors.weight, self.root)
        rest.neighbors = self.neighbors._replace(weight=pick)
        return joined, rest

    def _apply(self, matrix: Any, reduce: str, targets: Any, x: Any, mode: str, activation: str) -> Dense:
        (weight, bias), sent = self.neighbors, x
        if self.projection:
            sent = gemm(x, self.projection.weight, bias=self.projection.bias, activation="relu")
        last = {"bias": bias, "activation": "none" if self.normalizes else activation}
        is_first = transforms_first(sent, self.outputs, reduce, mode, usually=False)
        if is_first or is_better_multiplied(matrix, sent, reduce):
            if self.root is not None and sent is targets:
                sent, own = gemm_both(x, weight, self.root)
            else:
                sent, own = gemm(sent, weight), None if self.root is None else gemm(targets, self.root)
            out = aggregate(matrix, sent, reduce, mode=mode, add=own, **last)
        else:
            out = aggregate(matrix, sent, reduce, mode=mode)
            out = (
                gemm(out, weight, **last)
                if self.root is None
                else gemm_sum(out, weight, targets, self.root, **last)
            )
        return elementwise(unit_rows(out), activation=activation) if self.normalizes else out


class SAGE(Stack):
    name = "sage"
    defaults: ClassVar = {**Stack.defaults, "aggregation": "mean", "include_self": False, "normalize": False}
    own_keys = r"lin_l\.(?:weight|bias)|lin_r\.weight|lin\.(?:weight|bias)"
    needed_keys: ClassVar = {"lin_l.weight": r"lin_l\.weight"}
    optional_keys = ("lin_l.bias", "lin_r.weight", "lin.weight", "lin.bias")

    @staticmethod
    def layer_shapes(inputs: int, outputs: int) -> Shapes:
        return {
            "lin_l.weight": (outputs, inputs),
            "lin_l.bias": (outputs,),
            "lin_r.weight": (outputs, inputs),
        }

    def layer(self, weights: Weights, prefix: str, inputs: int | None, following: str | None) -> SageLayer:
        self.takes_sparse_features = self.settings["aggregation"] != "max"
        return SageLayer(weights, prefix, inputs, self.settings)
