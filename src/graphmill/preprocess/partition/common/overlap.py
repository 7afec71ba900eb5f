"""What overlapping parts hold: their own vertices, all near their centres, and the edges among those."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ....runtime.arrays import Array
from ....runtime.phases import progress
from .base import Overlapping
from .source import Source

_PARTS_AT_ONCE = 16


class Overlap:
    """Sets of vertices are the rows of sparse matrices, so a hop is a product."""

    def __init__(self, source: Source, step: Overlapping, owners: Array) -> None:
        self.is_centre, self._hops = step.centres(source.graph)
        size, everyone = source.vertices, np.arange(source.vertices)
        self._owned = _counts(owners, everyone, (step.parts, size))
        self._centres = _counts(owners[self.is_centre], everyone[self.is_centre], (step.parts, size))
        self._edges = _counts(source.ends[1], source.ends[0], (size, size))
        self._incoming = self._edges if source.graph.directed else self._edges + self._edges.T

    def held(self, parts: slice) -> Any:
        reached = self._centres[parts]
        for _ in range(self._hops):
            before, reached = reached.nnz, (reached + reached @ self._incoming).sign()
            if reached.nnz == before:
                break
        return (reached + self._owned[parts]).sign()

    def sizes(self) -> Iterator[tuple[Array, Array]]:
        """The vertices and the edges of each part, a few parts at a time."""
        parts = self._owned.shape[0]
        step = max(_PARTS_AT_ONCE, parts >> 8)
        for first in range(0, parts, step):
            progress(f"measuring, {first / parts:.0%}")
            held = self.held(slice(first, first + step))
            yield np.diff(held.indptr), (held @ self._edges).multiply(held).sum(axis=1)


def _counts(rows: Array, columns: Array, shape: tuple[int, int]) -> Any:
    from scipy import sparse

    return sparse.csr_array((np.ones(len(rows), np.int64), (rows, columns)), shape)
