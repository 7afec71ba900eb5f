"""GraphSAGE.

Result: each layer gives mean(x of in-neighbours) W_l + b + x W_r. An empty mean is 0. With
`include_self`, as in gSuite, the vertex counts once among its own neighbours.

Paper: Hamilton, Ying and Leskovec, "Inductive Representation Learning on Large Graphs", NeurIPS 2017.
"""

from typing import ClassVar

from ..block_matrices import Pooling
from ..graph_matrices import Form
from ..model import Shapes
from .base import Layer, Settings
from .operations import Operations, Rows
from .parameters import LayerWeights


class SageLayer(Layer):
    name = "sage"
    defaults: ClassVar = {"aggregation": "mean", "include_self": False, "normalize": False}
    own_keys = r"lin_l\.(?:weight|bias)|lin_r\.weight|lin\.(?:weight|bias)"
    needed_keys: ClassVar = {"lin_l.weight": r"lin_l\.weight"}
    optional_keys = ("lin_l.bias", "lin_r.weight", "lin.weight", "lin.bias")

    def __init__(self, weights: LayerWeights, inputs: int | None, settings: Settings) -> None:
        self.neighbors = weights.linear("lin_l.", inputs)
        self.inputs, self.outputs = self.neighbors.weight.shape
        self.root = self.projection = None
        if "lin_r.weight" in weights:
            self.root = weights.matrix("lin_r.weight", self.inputs, self.outputs)
        if "lin.weight" in weights:
            self.projection = weights.linear("lin.", self.inputs, self.inputs)
        self.normalizes = settings["normalize"]
        self.pooling = Pooling(Form(self_loops=settings["include_self"]), settings["aggregation"])
        if self.pooling.reduce != "max":
            self.input_linears = ("projection" if self.projection else "neighbors", "root")

    @classmethod
    def shapes(cls, inputs: int, outputs: int) -> Shapes:
        return {
            "lin_l.weight": (outputs, inputs),
            "lin_l.bias": (outputs,),
            "lin_r.weight": (outputs, inputs),
        }

    def forward(self, ops: Operations[Rows], x: Rows, activation: str) -> Rows:
        sent = ops.linear(x, self.projection, "relu") if self.projection else x
        root = (ops.targets(x), self.root) if self.root else None
        if self.normalizes:
            return ops.unit_rows(ops.pool(sent, self.neighbors, "none", root=root), activation)
        return ops.pool(sent, self.neighbors, activation, root=root)
