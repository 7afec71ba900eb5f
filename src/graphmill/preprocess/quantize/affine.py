"""Plain affine quantization.

Result: each value within half a step of what it was, where a row's step is its range over 2^bits - 1.

Method: round to the nearest of 2^bits levels, evenly spaced from the row's least value to its greatest.
"""

from dataclasses import dataclass

from ...graph.packed import PackedMatrix
from ...operators.matrix.packing import affine_block
from .common.base import Quantization, check_bits
from .common.source import Source


@dataclass(frozen=True, kw_only=True)
class Affine(Quantization):
    """Round each row to evenly spaced levels of 1, 2, 4 or 8 bits.

    Beside the codes it keeps 8 bytes for each row. A constant row comes back exactly. A range for each row
    suits columns of like size, so standardise unlike ones first.
    """

    method = "affine"
    bits: int = 8

    def __post_init__(self) -> None:
        super().__post_init__()
        check_bits(self.bits)

    def encode(self, source: Source) -> PackedMatrix:
        return source.levels(self.bits, lambda _first, x: affine_block(x, self.bits))
