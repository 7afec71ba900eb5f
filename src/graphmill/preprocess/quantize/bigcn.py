"""Bi-GCN.

Result: one bit for each value and one scale for each row. The codes stand for the standardised features, so
a model must be trained on them; it then has binary weights and binary hidden rows (training/quantized.py).

Method: standardise each column, then keep a row's signs and its mean magnitude, which is the scale with the
least squared error.

Paper: Wang, Wang, Yang, Yang and Guo, "Bi-GCN: Binary Graph Convolutional Network", CVPR 2021.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.packed import PackedMatrix
from ...graph.packed_codes import Levels
from ...operators.matrix.packing import sign_block
from ._base import Quantization
from ._source import Source
from ._statistics import column_moments


def standardized_signs(source: Source) -> Levels:
    """Each column gets the mean 0 and the variance 1 first. A constant column becomes 0."""
    (means, deviations), statistics = source.fitted(lambda: column_moments(source), (2, source.width))
    gains = np.divide(1, deviations, out=np.zeros(source.width), where=deviations > 0)
    return source.levels(
        1, lambda _first, x: sign_block((x - means) * gains), standardized=True, statistics=statistics
    )


@dataclass(frozen=True, kw_only=True)
class BiGcn(Quantization):
    """Keep the signs of the standardised features; in training, make weights and hidden rows binary too."""

    method = "bigcn"
    rounds_all_inputs = True

    def encode(self, source: Source) -> PackedMatrix:
        return standardized_signs(source)
