"""Nested dissection, by METIS.

Result: an order with little fill in a Cholesky factor, in which each side of a separator is one range.
Method: with no direction, loops or repeats, find a small balanced set of vertices that splits the graph,
order the two sides in the same way, and put the separator last. Small pieces are ordered by minimum degree.
About O(m log n).

Paper: Karypis and Kumar, "A Fast and High Quality Multilevel Scheme for Partitioning Irregular Graphs",
SIAM Journal on Scientific Computing 1998.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.topology import Topology
from ...runtime.arrays import Array
from ...runtime.checks import valid_seed
from ...runtime.random import stream
from .._native import run_metis
from ..traits import Cost
from .common.base import Reordering
from .common.neighbors import symmetrized


@dataclass(frozen=True, kw_only=True)
class NestedDissection(Reordering):
    """Two sides, each ordered likewise, then their separator (METIS).

    Another build of METIS may give another order. METIS cannot be interrupted, so for all but small graphs it
    runs in a process of its own, which gets the graph through a temporary file.
    """

    method = "nested-dissection"
    cost = Cost(vertex=4500, arc=900)
    strength = 0.7
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", valid_seed(self.seed))

    def order(self, topology: Topology) -> Array:
        graph, seed = symmetrized(topology), stream(self.seed, "metis") % 2**31
        if len(graph.neighbors) == 0:
            return np.arange(graph.num_rows)
        return run_metis("dissect", graph, [seed])
