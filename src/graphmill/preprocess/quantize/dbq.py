"""An approximation of degree-based quantization, DBQ, which is known to us only from the survey's account.

Result: the rows of the vertices with the highest in-degrees as they were, and affine codes for the rest.
Among equal degrees, the vertex that comes first in `ids` is protected first.

Paper: "A Survey of Graph Pre-processing Methods: From Algorithmic to Hardware Perspectives", 2023.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.grouping import falling_order
from ...graph.packed import PackedMatrix
from ...graph.packed_codes import FULL
from ..checks import check_number
from .common.base import Quantization, by_owner, check_bits
from .common.source import Source


@dataclass(frozen=True, kw_only=True)
class Dbq(Quantization):
    """Keep the highest in-degrees in float32 and round the rest: an approximation of DBQ.

    `protect` is the share of vertices that stay in float32, and the rest get `bits` for each value. Beside
    the codes it keeps up to 9 bytes for each row.
    """

    method = "dbq"
    bits: int = 8
    protect: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_bits(self.bits)
        check_number("protect", self.protect)

    def encode(self, source: Source) -> PackedMatrix:
        owners = np.zeros(source.rows, np.uint8)
        owners[falling_order(source.in_degrees)[: round(self.protect * source.rows)]] = 1
        return self._noted(by_owner(source, owners, [self.bits, FULL]), source.identity([owners]))
