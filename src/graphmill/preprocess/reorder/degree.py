"""Degree sort.

Result: all vertices by falling degree. It packs the most-read vertices tightest, and destroys
whatever locality the input order had. Method: one counting sort, O(n + m).
"""

from dataclasses import dataclass

from ...runtime.arrays import Array
from .common.base import DegreeReordering


@dataclass(frozen=True, kw_only=True)
class DegreeSort(DegreeReordering):
    """All vertices by falling degree."""

    method = "degree"

    def keys(self, degrees: Array, mean: int) -> Array:
        return degrees
