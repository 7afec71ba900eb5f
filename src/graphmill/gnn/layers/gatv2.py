"""GATv2.

Result: with l = x W_l + b_l and r = x W_r + b_r split by head, edge j to i scores a . LeakyReLU(l_j + r_i). A
softmax over i's in-edges, with exactly one loop among them, weights the l_j. Heads are joined or averaged.

Paper: Brody, Alon and Yahav, "How Attentive are Graph Attention Networks?", ICLR 2022.
"""

from typing import ClassVar

from ..model import Shapes
from .attention import AttentionLayer
from .base import Settings
from .operations import Operations, PairScores, Rows
from .parameters import LayerWeights


class GatV2Layer(AttentionLayer):
    name = "gatv2"
    own_keys = r"lin_[lr]\.(?:weight|bias)|res\.weight|att|bias"
    needed_keys: ClassVar = {"lin_l.weight": r"lin_l\.weight", "lin_r.weight": r"lin_r\.weight", "att": "att"}
    optional_keys = ("lin_l.bias", "lin_r.bias", "bias", "res.weight")
    input_linears = (*AttentionLayer.input_linears, "receiver")

    def __init__(self, weights: LayerWeights, inputs: int | None, settings: Settings) -> None:
        self.vectors = weights.parameter("att", 1, None, None)
        super().__init__(weights, inputs, settings, *self.vectors.values.shape[1:])
        self.sender = weights.with_bias(self.sender, "lin_l.bias")
        self.receiver = weights.linear("lin_r.", self.inputs, self.product_width)

    @staticmethod
    def sender_key(weights: LayerWeights) -> str:
        return "lin_l.weight"

    @staticmethod
    def head_shapes(inputs: int, heads: int, channels: int) -> Shapes:
        width = heads * channels
        return {
            "lin_l.weight": (width, inputs),
            "lin_l.bias": (width,),
            "lin_r.weight": (width, inputs),
            "lin_r.bias": (width,),
            "att": (1, heads, channels),
        }

    def scores(self, ops: Operations[Rows], x: Rows) -> PairScores[Rows]:
        return PairScores(ops.linear(ops.targets(x), self.receiver), self.vectors, self.slope)
