"""Hierarchically aggregated computation graphs.

Result: virtual vertices, each the aggregate of two others, that replace pairs of common in-neighbours.

Method: merge the pair that most vertices aggregate, while at least two do and there is room. A virtual
vertex may be merged again. Ties go to the pair whose larger id is lowest.

Paper: Jia, Lin, Ying, You, Leskovec and Aiken, "Redundancy-Free Computation for Graph Neural Networks",
KDD 2020.
"""

from dataclasses import dataclass

from ...errors import InputError
from ...graph.csr import Csr
from ...runtime.arrays import Array
from .common.base import Reconstruction
from .common.merging import merge_pairs


@dataclass(frozen=True, kw_only=True)
class Hag(Reconstruction):
    """Merge the most shared pair of neighbours, again and again.

    `capacity` is the most virtual vertices, as a share of the real ones.
    """

    method = "hag"
    capacity: float = 0.25

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.capacity, int | float) and 0 <= self.capacity <= 2**31):
            raise InputError(f"capacity must be a share of the vertices, such as 0.25; not {self.capacity!r}")

    def merge(self, rows: Csr) -> tuple[Csr, Array]:
        return merge_pairs(
            rows, rows.num_rows, capacity=int(self.capacity * rows.num_rows), least=2, reuses=True
        )
