"""GIN.

Result: each layer gives MLP((1 + eps) x + the sum of x over in-neighbours).

Method: the MLP's batch norms are folded into its weights.

Paper: Xu, Hu, Leskovec and Jegelka, "How Powerful are Graph Neural Networks?", ICLR 2019.
"""

import re
from typing import ClassVar, NamedTuple

from ..block_matrices import Pooling
from ..graph_matrices import Form
from ..model import Shapes
from .base import Layer, Settings
from .operations import Operations, Rows
from .parameters import LayerWeights, Linear


class _Place(NamedTuple):
    """Of a Linear in the MLP: its module, and that of the batch norm that may follow."""

    linear: str
    norm: str
    adjoins: bool = False  # whether the numbers leave no room for an activation before it


def _places(weights: LayerWeights) -> list[_Place]:
    """In PyG's MLP, in a Sequential, or for a Linear by itself."""

    def numbered(stem: str) -> list[int]:
        pattern = re.escape(stem) + r"([0-9]{1,4})\.(weight|bias|running_mean)"
        return sorted({int(match[1]) for key in weights if (match := re.fullmatch(pattern, key))})

    if numbers := numbered("nn.lins."):
        return [_Place(f"nn.lins.{at}.", f"nn.norms.{at}.module.") for at in range(numbers[-1] + 1)]
    numbers = numbered("nn.")
    linears = [at for at in numbers if f"nn.{at}.running_mean" not in weights]
    places = [_Place(f"nn.{at}.", f"nn.{at + 1}.", at > linears[0] and at - 1 in numbers) for at in linears]
    return places or [_Place("nn.", "nn.none.")]


def _mlp(weights: LayerWeights, inputs: int | None) -> list[Linear]:
    """With an activation between each two."""
    linears: list[Linear] = []
    for place in _places(weights):
        linear = weights.linear(place.linear, linears[-1].outputs if linears else inputs)
        if norm := weights.batch_norm(place.norm, linear.outputs):
            linear = norm.after(linear)
        linears.append(linears.pop().then(linear) if place.adjoins else linear)
    return linears


class GinLayer(Layer):
    name = "gin"
    defaults: ClassVar = {"aggregation": "sum"}
    own_keys = r"eps|nn\..+"
    needed_keys: ClassVar = {"eps": "eps", "nn.lins.0.weight": r"nn\.(lins\.0\.|[0-9]+\.)?weight"}
    optional_keys = ("nn.lins.0.bias", "nn.lins.1.weight", "nn.lins.1.bias")
    untrained_keys = ("eps",)

    def __init__(self, weights: LayerWeights, inputs: int | None, settings: Settings) -> None:
        self.eps = float(weights.take("eps", 1)[0])
        self.first, *self.later = mlp = _mlp(weights, inputs)
        self.inputs, self.outputs = mlp[0].inputs, mlp[-1].outputs
        self.inner_activation, self.activates_inside = settings["activation"], bool(self.later)
        self.is_as_in_pyg_models = "nn.lins.0.weight" in weights
        self.pooling = Pooling(Form(), settings["aggregation"])
        if self.pooling.reduce != "max":
            self.input_linears = ("first",)

    @classmethod
    def shapes(cls, inputs: int, outputs: int) -> Shapes:
        return {
            "eps": (1,),
            "nn.lins.0.weight": (outputs, inputs),
            "nn.lins.0.bias": (outputs,),
            "nn.lins.1.weight": (outputs, outputs),
            "nn.lins.1.bias": (outputs,),
        }

    def forward(self, ops: Operations[Rows], x: Rows, activation: str) -> Rows:
        activations = [self.inner_activation for _ in self.later] + [activation]
        x = ops.pool(x, self.first, activations[0], own_share=1 + self.eps)
        for linear, after in zip(self.later, activations[1:], strict=True):
            x = ops.linear(x, linear, after)
        return x
