"""Chunks for graph neural networks.

Result: the fewest equal chunks of vertices for which a block's working set fits `memory`: the source chunk's
and the target chunk's rows of `features` float32, and the arcs being read. Each block is sorted by target,
as CSC. The paper keeps a CSR copy for the transposed product; here that reads the same arcs, row by row.
Method: a counting sort and a radix sort, O(n + m).

Paper: Ma et al., "NeuGraph: Parallel Deep Neural Network Computation on Large Graphs", USENIX ATC 2019.
"""

from dataclasses import dataclass

from ...errors import InputError
from ...graph.stored import parse_size
from ...graph.topology import Topology
from ...operators.blocks.reading import CHUNK
from ...runtime.checks import whole_number
from ..traits import Cost
from .common.base import Reorganization

_ARC_BUFFER = 16 * CHUNK  # the widest words, and weights


@dataclass(frozen=True, kw_only=True)
class NeuGraph(Reorganization):
    """NeuGraph's chunks: blocks whose feature rows fit a memory budget.

    `memory` is a size such as `16M`, and `features` is the width of the rows that a model aggregates.
    """

    method = "neugraph"
    cost = Cost(vertex=6, arc=8)
    by_target = True

    memory: str = "16M"
    features: int = 64

    def __post_init__(self) -> None:
        super().__post_init__()
        whole_number("features", self.features, 1)
        if self._widest < 1:
            least = _ARC_BUFFER + 8 * self.features
            raise InputError(f"memory must be at least {least} bytes for {self.features} features")

    @property
    def _widest(self) -> int:
        return (parse_size("memory", self.memory) - _ARC_BUFFER) // (2 * 4 * self.features)

    def count(self, topology: Topology) -> int:
        return -(-topology.num_vertices // self._widest)
