"""GAT.

Result: with h = x W split by head, edge j to i scores LeakyReLU(a_src . h_j + a_dst . h_i). A softmax over
i's in-edges, with exactly one loop among them, weights the h_j. Heads are joined or averaged.

Paper: Veličković et al., "Graph Attention Networks", ICLR 2018.
"""

from typing import ClassVar

import numpy as np

from ...errors import InputError
from ..model import Shapes
from ..weights import listed
from .attention import AttentionLayer
from .base import Settings
from .operations import EndScores, Operations, Rows
from .parameters import LayerWeights

# Today's name; those of PyG 2.0 to 2.4; and those of 1.7.
_SPELLINGS = (("lin.weight",), ("lin_src.weight", "lin_dst.weight"), ("lin_l.weight", "lin_r.weight"))


def _linear_keys(weights: LayerWeights) -> list[str]:
    """Tools that drop shared tensors keep one of an old pair."""
    present = ([key for key in keys if key in weights] for keys in _SPELLINGS)
    return next(filter(None, present))


class GatLayer(AttentionLayer):
    name = "gat"
    own_keys = r"(?:lin(?:_src|_dst|_l|_r)?|res)\.weight|att_(?:src|dst|l|r)|bias"
    needed_keys: ClassVar = {
        "lin.weight": r"lin(_src|_dst|_l|_r)?\.weight",
        "att_src": "att_(src|l)",
        "att_dst": "att_(dst|r)",
    }
    optional_keys = ("bias", "res.weight")

    def __init__(self, weights: LayerWeights, inputs: int | None, settings: Settings) -> None:
        source_key, target_key = ("att_src", "att_dst") if "att_src" in weights else ("att_l", "att_r")
        source = weights.parameter(source_key, 1, None, None)
        target = weights.parameter(target_key, *source.values.shape)
        super().__init__(weights, inputs, settings, *source.values.shape[1:])
        self.end_scores = EndScores(source, target, self.slope)
        keys = _linear_keys(weights)
        twin = weights.matrix(keys[-1], inputs, self.product_width)
        if not np.array_equal(self.sender.weight, twin.weight):
            pair = listed(weights.prefix + key for key in keys)
            raise InputError(f"{pair} differ: that is a layer for a bipartite graph")

    @staticmethod
    def sender_key(weights: LayerWeights) -> str:
        return _linear_keys(weights)[0]

    @staticmethod
    def head_shapes(inputs: int, heads: int, channels: int) -> Shapes:
        vectors = (1, heads, channels)
        return {"lin.weight": (heads * channels, inputs), "att_src": vectors, "att_dst": vectors}

    def scores(self, ops: Operations[Rows], x: Rows) -> EndScores:
        return self.end_scores
