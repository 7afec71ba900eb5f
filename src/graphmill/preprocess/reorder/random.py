"""A random order.

Result: a seeded uniform permutation. It destroys locality, which makes it the control that shows how
much the input order was worth. Method: a Fisher-Yates shuffle, O(n + m).
"""

from dataclasses import dataclass

from ...graph.topology import Topology
from ...runtime.arrays import Array
from ...runtime.checks import valid_seed
from ...runtime.random import permutation, stream
from ..traits import Cost, Role
from .common.base import Reordering


@dataclass(frozen=True, kw_only=True)
class RandomOrder(Reordering):
    """A seeded random order: the control for experiments."""

    method = "random"
    role = Role.OTHER_ORDER
    cost = Cost(vertex=25, arc=1.5)
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", valid_seed(self.seed))

    def objection(self) -> str:
        return "it is a control for experiments"

    def order(self, topology: Topology) -> Array:
        return permutation(topology.num_vertices, stream(self.seed, "reorder"))
