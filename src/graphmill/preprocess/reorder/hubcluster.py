"""Hub clustering.

Result: hubs (degree above the mean) first, then the rest, both in their present order. Method: one
stable partition, O(n + m).

Paper: Balaji and Lucia, "When is Graph Reordering an Optimization?", IISWC 2018.
"""

from dataclasses import dataclass

from ...runtime.arrays import Array
from .common.base import DegreeReordering


@dataclass(frozen=True, kw_only=True)
class HubCluster(DegreeReordering):
    """Hubs first, then the rest; both keep their order."""

    method = "hubcluster"
    strength = 0.3

    def keys(self, degrees: Array, mean: int) -> Array:
        return degrees > mean
