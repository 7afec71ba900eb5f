"""Hub sorting.

Result: hubs (degree above the mean) first, by falling degree; the rest keep their order. Method: one
counting sort, O(n + m). Ties keep their order, where the paper's code puts the larger id first.

Paper: Zhang et al., "Making Caches Work for Graph Analytics", IEEE Big Data 2017.
"""

from dataclasses import dataclass

from ...runtime.arrays import Array
from .common.base import DegreeReordering


@dataclass(frozen=True, kw_only=True)
class HubSort(DegreeReordering):
    """Hubs first, by falling degree; the rest keep their order."""

    method = "hubsort"
    strength = 0.6

    def keys(self, degrees: Array, mean: int) -> Array:
        return degrees * (degrees > mean)
