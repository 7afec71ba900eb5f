"""SGQuant's quantization by degree. Its search for bit widths, by layer and by component, is not here.

Result: affine codes whose width depends on the vertex's in-degree. A vertex with many neighbours gets few
bits, since aggregation averages its errors.

Method: cut the vertices, sorted by in-degree, into equal buckets. Equal degrees all go to the first bucket
that any of them would.

Paper: Feng, Wang, Li, Yang, Peng and Ding, "SGQuant: Squeezing the Last Bit on Graph Neural Networks with
Specialized Quantization", ICTAI 2020.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import InputError
from ...graph.packed import PackedMatrix
from .common.base import Quantization, by_owner, check_bits
from .common.source import Source

_MOST_BUCKETS = 64


@dataclass(frozen=True, kw_only=True)
class SgQuant(Quantization):
    """Give vertices of higher in-degree fewer bits.

    `bits` has a width for each bucket, from the lowest degrees to the highest. Beside the codes it keeps 9
    bytes for each row. The paper's widths by layer and by component, and its search for them, are not built.
    """

    method = "sgquant"
    is_repeatable = True
    bits: str = "8/4/2/1"

    def __post_init__(self) -> None:
        super().__post_init__()
        given: Any = self.bits
        parts = [
            str(part).strip()
            for part in (given if isinstance(given, list | tuple) else str(given).split("/"))
        ]
        if not 0 < len(parts) <= _MOST_BUCKETS:
            raise InputError(f"bits must have from 1 to {_MOST_BUCKETS} widths, such as 8/4/2/1")
        for part in parts:
            check_bits(int(part) if part.isdecimal() and len(part) < 9 else part)
        object.__setattr__(self, "bits", "/".join(parts))

    def encode(self, source: Source) -> PackedMatrix:
        widths, counts = list(map(int, self.bits.split("/"))), np.bincount(source.in_degrees)
        own = (counts.cumsum() - counts) * len(widths) // max(source.rows, 1)
        least_degrees, statistics = source.fitted(
            lambda: np.searchsorted(own, range(1, len(widths))), (len(widths) - 1,)
        )
        buckets = np.searchsorted(least_degrees, np.arange(len(counts)), "right").astype(np.uint8)
        return self._noted(by_owner(source, buckets[source.in_degrees], widths), statistics)
