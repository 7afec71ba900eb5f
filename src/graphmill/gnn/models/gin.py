"""GIN.

Result: each layer gives MLP((1 + eps) x + the sum of x over in-neighbours).

Method: the MLP's batch norms are folded into its weights. "fused" applies its first Linear before the
sum where that narrows the rows.

Paper: Xu, Hu, Leskovec and Jegelka, "How Powerful are Graph Neural Networks?", ICLR 2019.
"""

import copy
import re
from collections.abc import Mapping
from typing import Any, ClassVar

from ...graph.graph import Graph
from ...operators.matrix.gemm import gemm
from ...operators.matrix.operands import Dense
from ...operators.matrix.sparse import SparseMatrix
from ...runtime.arrays import Array
from ..block_matrices import Pooling
from ..graph_matrices import Form
from ..layouts import summing
from ..model import Shapes
from ..passing import aggregate, is_better_multiplied
from ..weights import Weights
from .keys import Linear, batch_norm, chained, folded, linear
from .stack import Stack, block_reduction, joined_weights, leading_rows, transforms_first


def _places(weights: Weights, prefix: str) -> list[tuple[str, str, bool]]:
    """For each Linear of PyG's MLP, of a Sequential, or by itself: its prefix, its batch norm's, and whether
    the numbers leave no room for an activation before it.
    """

    def numbered(stem: str) -> list[int]:
        pattern = re.escape(stem) + r"([0-9]{1,4})\.(weight|bias|running_mean)"
        return sorted({int(match[1]) for key in weights if (match := re.fullmatch(pattern, key))})

    if numbers := numbered(f"{prefix}lins."):
        return [
            (f"{prefix}lins.{at}.", f"{prefix}norms.{at}.module.", False) for at in range(numbers[-1] + 1)
        ]
    numbers = numbered(prefix)
    linears = [at for at in numbers if f"{prefix}{at}.running_mean" not in weights]
    places = [
        (f"{prefix}{at}.", f"{prefix}{at + 1}.", at > linears[0] and at - 1 in numbers) for at in linears
    ]
    return places or [(prefix, f"{prefix}none.", False)]


class GinLayer:
    def __init__(
        self, weights: Weights, prefix: str, inputs: int | None, settings: Mapping[str, Any]
    ) -> None:
        self.eps = float(weights.take(f"{prefix}eps", 1)[0])
        self.mlp: list[Linear] = []
        for place, norm, adjoins in _places(weights, f"{prefix}nn."):
            step = linear(weights, place, inputs)
            inputs = step.weight.shape[1]
            step = folded(step, batch_norm(weights, norm, inputs))
            self.mlp.append(chained(self.mlp.pop(), step) if adjoins else step)
        self.inputs, self.outputs = self.mlp[0].weight.shape[0], self.mlp[-1].weight.shape[1]
        self.reduce, self.inner_activation = settings["aggregation"], settings["activation"]
        self.pooling = Pooling(Form(), self.reduce)

    def __call__(self, graph: Graph, x: Any, mode: str, activation: str) -> Dense:
        return self._apply(summing(graph, Form(), mode), self.reduce, x.shape[0], x, mode, activation)

    def on_block(self, matrix: SparseMatrix, x: Any, mode: str, activation: str) -> Dense:
        return self._apply(matrix, block_reduction(self.reduce), matrix.shape[0], x, mode, activation)

    def split_off(self) -> "tuple[Array, GinLayer] | None":
        if self.reduce == "max":
            return None
        rest = copy.copy(self)
        joined, (pick,) = joined_weights(self.mlp[0].weight)
        rest.mlp = [self.mlp[0]._replace(weight=pick), *self.mlp[1:]]
        return joined, rest

    def _apply(self, matrix: Any, reduce: str, targets: int, x: Any, mode: str, activation: str) -> Dense:
        activations = [*[self.inner_activation] * (len(self.mlp) - 1), activation]
        steps, first = list(zip(self.mlp, activations, strict=True)), {}
        is_first = transforms_first(x, self.mlp[0].weight.shape[1], reduce, mode, usually=False)
        if is_first or is_better_multiplied(matrix, x, reduce):
            (weight, bias), after = steps.pop(0)
            x, first = gemm(x, weight), {"bias": bias, "activation": after}
        x = aggregate(
            matrix, x, reduce, mode=mode, add=leading_rows(x, targets), add_factor=1 + self.eps, **first
        )
        for (weight, bias), after in steps:
            x = gemm(x, weight, bias=bias, activation=after)
        return x


class GIN(Stack):
    name = "gin"
    defaults: ClassVar = {**Stack.defaults, "aggregation": "sum"}
    own_keys = r"eps|nn\..+"
    needed_keys: ClassVar = {"eps": "eps", "nn.lins.0.weight": r"nn\.(lins\.0\.|[0-9]+\.)?weight"}
    optional_keys = ("nn.lins.0.bias", "nn.lins.1.weight", "nn.lins.1.bias")

    @staticmethod
    def layer_shapes(inputs: int, outputs: int) -> Shapes:
        return {
            "eps": (1,),
            "nn.lins.0.weight": (outputs, inputs),
            "nn.lins.0.bias": (outputs,),
            "nn.lins.1.weight": (outputs, outputs),
            "nn.lins.1.bias": (outputs,),
        }

    @property
    def _has_pyg_keys(self) -> bool:
        return super()._has_pyg_keys and f"{self._prefixes[0]}nn.lins.0.weight" in self.weights

    @property
    def _activates(self) -> bool:
        return super()._activates or len(self.layers[0].mlp) > 1

    def layer(self, weights: Weights, prefix: str, inputs: int | None, following: str | None) -> GinLayer:
        self.takes_sparse_features = self.settings["aggregation"] != "max"
        return GinLayer(weights, prefix, inputs, self.settings)
