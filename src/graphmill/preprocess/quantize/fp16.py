"""Half precision.

Result: each value as the nearest float16. Kernels widen it as they read, and add up in float32.

Method: a row with a value beyond 65,504 is first divided by a power of two, which is kept as its scale.
"""

from dataclasses import dataclass

from ...graph.packed import PackedMatrix
from ...graph.packed_codes import HALF
from ...operators.matrix.packing import half_block
from .common.base import Quantization
from .common.source import Source


@dataclass(frozen=True, kw_only=True)
class Fp16(Quantization):
    """Keep the features as 16-bit floats."""

    method = "fp16"

    def encode(self, source: Source) -> PackedMatrix:
        return source.levels(HALF, lambda _first, x: half_block(x))
