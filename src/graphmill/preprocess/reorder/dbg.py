"""Degree-Based Grouping.

Result: eight groups by degree, the highest first, each in its present order. With a the mean degree
rounded down, their inclusive upper bounds are a/2, a, 2a, 4a, 8a, 16a, 32a and infinity. Hot vertices
share cache lines, and most of the input's locality survives. Method: one counting sort, O(n + m).

Paper: Faldu, Diamond and Grot, "A Closer Look at Lightweight Graph Reordering", IISWC 2019.
"""

from dataclasses import dataclass

import numpy as np

from ...runtime.arrays import Array
from .common.base import DegreeReordering


@dataclass(frozen=True, kw_only=True)
class DegreeBasedGrouping(DegreeReordering):
    """Eight groups by degree, highest first; each keeps its order."""

    method = "dbg"
    strength = 0.55

    def keys(self, degrees: Array, mean: int) -> Array:
        bounds = [mean // 2, *(mean << doubling for doubling in range(6))]
        group_of_degree = np.searchsorted(bounds, np.arange(bounds[-1] + 2))
        return group_of_degree.take(degrees, mode="clip")
