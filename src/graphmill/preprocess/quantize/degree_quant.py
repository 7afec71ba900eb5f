"""Degree-Quant.

Result: the features on one grid that holds 0. Training then quantizes weights and hidden rows too, but in
each step spares a random set of vertices, those of high in-degree most often.

Method: cut 0.1% from each end of the values, or 1% below 8 bits, and round to levels over what is left.

Paper: Tailor, Fernandez-Marques and Lane, "Degree-Quant: Quantization-Aware Training for Graph Neural
Networks", ICLR 2021.
"""

from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...graph.packed import PackedMatrix
from ...operators.matrix.packing import affine_block, scales_through_zero
from ...runtime.arrays import Array
from ..checks import check_number
from .common.base import Quantization, check_bits
from .common.source import Source
from .common.statistics import inner_range


@dataclass(frozen=True, kw_only=True)
class DegreeQuant(Quantization):
    """Round to one range; in training, round weights and hidden rows too, often sparing high in-degrees.

    `bits` is 4 or 8. Each step of training spares a vertex's hidden rows with a probability from `p_min` to
    `p_max`, by the rank of its in-degree. The other rows are rounded over a moving range. Inference rounds
    every row, over the saved ranges.

    The paper also rounds messages and sums, and spares input features. Here a layer's input and weights are
    rounded, and the features always are.
    """

    method = "degree-quant"
    rounds_all_inputs = True
    bits: int = 8
    p_min: float = 0.0
    p_max: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_bits(self.bits, (4, 8))
        check_number("p_min", self.p_min)
        check_number("p_max", self.p_max)
        if self.p_min > self.p_max:
            raise InputError(f"p_min, {self.p_min}, must not be above p_max, {self.p_max}")

    @property
    def tail(self) -> float:
        return 0.001 if self.bits == 8 else 0.01

    def probabilities(self, in_degrees: Array) -> Array:
        at_most = np.bincount(in_degrees).cumsum()[in_degrees]
        return self.p_min + (self.p_max - self.p_min) * (at_most / max(len(in_degrees), 1))

    def encode(self, source: Source) -> PackedMatrix:
        (low, high), statistics = source.fitted(lambda: inner_range(source, self.tail), (2,))
        scales = scales_through_zero(float(low), float(high), self.bits)
        return source.levels(
            self.bits, lambda _first, x: affine_block(x, self.bits, scales=scales), statistics=statistics
        )
