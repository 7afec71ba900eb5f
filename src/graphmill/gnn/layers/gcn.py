"""GCN.

Result: each layer gives D^-1/2 (A + I) D^-1/2 X W + b, with exactly one loop at each vertex.

Paper: Kipf and Welling, "Semi-Supervised Classification with Graph Convolutional Networks", ICLR 2017.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import ClassVar, Self

from ...errors import InputError
from ..block_matrices import Pooling
from ..graph_matrices import Form
from ..model import Shapes
from ..weights import listed
from .base import Layer, Settings
from .operations import Operations, Rows
from .parameters import LayerWeights, Linear


class GcnLayer(Layer):
    name = "gcn"
    defaults: ClassVar = {
        "aggregation": "sum",
        "use_weights": False,
        "normalize": True,
        "add_self_loops": True,
        "improved": False,
    }
    own_keys = r"lin\.weight|weight|bias"
    needed_keys: ClassVar = {"lin.weight": r"(lin\.)?weight"}
    optional_keys = ("bias",)
    weights_first = True
    input_linears = ("linear",)

    def __init__(self, weights: LayerWeights, inputs: int | None, settings: Settings) -> None:
        if "lin.weight" in weights:
            self._bare_key, matrix = None, weights.matrix("lin.weight", inputs)
        else:
            self._bare_key, matrix = f"{weights.prefix}weight", Linear(weights.take("weight", inputs, None))
        self.linear = weights.with_bias(matrix, "bias")
        self.inputs, self.outputs = self.linear.weight.shape
        weighted, normalizes = settings["use_weights"], settings["normalize"]
        # As in PyG, `improved` acts only with edge weights, and loops are added only when normalising.
        loop_weight = 2.0 if settings["improved"] and weighted else 1.0
        form = Form(settings["add_self_loops"] and normalizes, weighted, loop_weight)
        self.pooling = Pooling(form, settings["aggregation"], symmetric=normalizes)

    @classmethod
    def shapes(cls, inputs: int, outputs: int) -> Shapes:
        return {"lin.weight": (outputs, inputs), "bias": (outputs,)}

    def forward(self, ops: Operations[Rows], x: Rows, activation: str) -> Rows:
        return ops.pool(x, self.linear, activation)

    @classmethod
    def check_stack(cls, layers: Sequence[Self]) -> None:
        """A bare `weight` is PyG 1.7's GCNConv, but it is also what any Linear saves, transposed."""
        bare = [layer._bare_key for layer in layers if layer._bare_key]
        if 0 < len(bare) < len(layers):
            raise InputError(
                f"these are not weights of gcn: {listed(bare)} may be a Linear, but is no GCNConv"
            )
        biases_fit = all(layer.linear.bias is None or layer.inputs == layer.outputs for layer in layers)
        if bare and biases_fit and all(one.inputs == after.outputs for one, after in pairwise(layers)):
            raise InputError(
                f"{listed(bare)} may be GCNConv layers of PyG 1.7 or Linear ones, whose shapes are alike; "
                "if they are GCNConv, transpose each and rename its `weight` to `lin.weight`"
            )
