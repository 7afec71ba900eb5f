"""Bi-GCN.

Result: one bit for each value and one scale for each row. The codes stand for the standardised features, so
a model must be trained on them; it then has binary weights and binary hidden rows.

Method: standardise each column, then keep a row's signs and its mean magnitude, which is the scale with the
least squared error.

Paper: Wang, Wang, Yang, Yang and Guo, "Bi-GCN: Binary Graph Convolutional Network", CVPR 2021.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.packed import PackedMatrix
from ...graph.packed_codes import Levels
from ...operators.matrix.packing import sign_block
from .common.base import Quantization
from .common.source import Source
from .common.statistics import column_moments


def standardized_signs(source: Source) -> Levels:
    """Each column gets the mean 0 and the variance 1 first. A constant column becomes 0."""
    (means, deviations), statistics = source.fitted(lambda: column_moments(source), (2, source.width))
    gains = np.divide(1, deviations, out=np.zeros(source.width), where=deviations > 0)
    return source.levels(
        1, lambda _first, x: sign_block((x - means) * gains), standardized=True, statistics=statistics
    )


@dataclass(frozen=True, kw_only=True)
class BiGcn(Quantization):
    """Keep the signs of the standardised features; in training, make weights and hidden rows binary too.

    Beside the codes it keeps 8 bytes for each row. In training and in inference, the weights that read a
    layer's input are signs with a scale for each output, and hidden rows are standardised and then binary.
    Binary rows need width, so use 64 hidden columns, as the paper does. The signs of sparse features are
    nearly all -1, so there each output's first weights are made to add up to 0, and the features get no
    dropout.

    It stays about three points of accuracy below its paper. The authors train for 1,000 epochs, with dropout
    on the signs of the features, no activation, and a gradient that leaves out the scales; they standardise
    hidden rows and keep the activation only in their mini-batch models. Here the usual recipe applies, and
    stops within 200 epochs. One run of their recipe, rewritten in plain PyTorch, reached 81.2% on Cora, but
    only half a point more than ours on the validation split.
    """

    method = "bigcn"
    rounds_all_inputs = True

    def encode(self, source: Source) -> PackedMatrix:
        return standardized_signs(source)
