"""GraphACT's redundancy reduction.

Result: virtual vertices, each the aggregate of two others, that replace pairs of common in-neighbours.

Method: each round takes the pairs that more than two vertices aggregate, by falling count and then by
falling ids, and merges those that share no vertex with an earlier one. Later rounds may pair virtual
vertices.

Paper: Zeng and Prasanna, "GraphACT: Accelerating GCN Training on CPU-FPGA Heterogeneous Platforms",
FPGA 2020.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.csr import Csr
from ...runtime.arrays import Array
from ...runtime.checks import whole_number
from .common.base import Reconstruction
from .common.merging import merge_pairs


@dataclass(frozen=True, kw_only=True)
class GraphAct(Reconstruction):
    """Merge a matching of much-shared pairs of neighbours, in rounds.

    `rounds` is the number of matchings.
    """

    method = "graphact"
    rounds: int = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("rounds", self.rounds, 0)

    def merge(self, rows: Csr) -> tuple[Csr, Array]:
        pairs = np.empty((0, 2), np.int32)
        for _ in range(self.rounds):
            vertices = rows.num_rows + len(pairs)
            rows, matching = merge_pairs(rows, vertices, capacity=vertices // 2, least=3, reuses=False)
            if len(matching) == 0:
                break
            pairs = np.concatenate([pairs, matching])
        return rows, pairs
