"""BiFeat's scalar quantization.

Result: each value's sign, and its magnitude to within half a bin of its logarithm. No code means 0.

Method: clip the magnitudes to their 0.5th and 99.5th percentiles, and to at least 1e-5. Cut that range of
logarithms into 2^(bits - 1) equal bins, and decode to a bin's centre. One bit says only whether a value is
above 0, and decodes to the mean magnitude with that sign.

Paper: Ma, Gong, Yi, Yao, Li, He and Yan, "BiFeat: Supercharge GNN Training via Graph Feature
Quantization", 2022.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...graph.packed import PackedMatrix
from ...operators.matrix.packing import pack_codes, rounded
from .common.base import Quantization, check_bits
from .common.source import Source
from .common.statistics import column_moments, inner_range

_TAIL, _SMALLEST = 0.005, 1e-5


def _signs(source: Source, size: float) -> PackedMatrix:
    scales = np.array([[-size, 2 * size]])
    return source.levels(
        1, lambda _first, x: (np.packbits(x > 0, 1, "little"), scales), bag_of_words=source.is_bag_of_words
    )


@dataclass(frozen=True, kw_only=True)
class BiFeatSq(Quantization):
    """Keep each value's sign and a bin of its logarithm.

    `bits` is 1, 2, 4 or 8. A value of 0 becomes about 1e-5. Beside the codes it keeps a table of 2^bits
    floats.
    """

    method = "bifeat-sq"
    is_repeatable = True
    bits: int = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        check_bits(self.bits)

    def encode(self, source: Source) -> PackedMatrix:
        if self.bits == 1:
            size, statistics = source.fitted(lambda: column_moments(source, of_magnitudes=True)[0].mean(), ())
            return self._noted(_signs(source, float(size)), statistics)
        ends, statistics = source.fitted(lambda: inner_range(source, _TAIL, of_magnitudes=True), (2,))
        low, high = (math.log2(max(end, _SMALLEST)) for end in ends)
        bins, codes = 1 << self.bits - 1, source.codes(source.rows, source.width, self.bits)
        step = (high - low) / bins
        for _, x in source.windows():
            logarithms = np.log2(np.maximum(np.abs(x), _SMALLEST))
            chosen = rounded(logarithms, self.bits - 1, np.array([[low + step / 2, step]]))
            codes.append(pack_codes(chosen + (x < 0) * np.uint16(bins), self.bits))
        centres = np.minimum(np.exp2(low + step * (np.arange(bins) + 0.5)), np.finfo(np.float32).max)
        codebook = np.concatenate([centres, -centres]).astype(np.float32).reshape(1, -1, 1)
        return self._noted(source.indexed(codes, self.bits, codebook), statistics)
