"""Degree-based hashing.

Result: a vertex cut that copies the hubs and leaves vertices of low degree whole. Method: an edge goes to
the hash of its end of lower degree, or of its source on a tie. With `one_pass`, the degrees are those seen
so far. O(m).

Paper: Xie, Yan, Li and Zhang, "Distributed Power-law Graph Computing: Theoretical and Empirical Analysis",
NeurIPS 2014.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...runtime.arrays import Array
from ...runtime.jit import kernel
from ..traits import Cost
from .common.base import VertexCut
from .common.keys import hashed_parts
from .common.source import Column, Source


@kernel
def _place(sources: Array, targets: Array, degrees: Array, counting: bool, hashed: Array, out: Array) -> None:
    for edge in range(len(out)):
        source, target = sources[edge], targets[edge]
        if counting:
            degrees[source] += 1
            degrees[target] += 1
        out[edge] = hashed[source if degrees[source] <= degrees[target] else target]


@dataclass(frozen=True, kw_only=True)
class Dbh(VertexCut):
    """Each edge by a hash of its end of lower degree.

    With `one_pass` it compares the degrees seen so far, and reads the edges only once.
    """

    method = "dbh"
    cost = Cost(vertex=70, arc=10)
    one_pass: bool = False

    def assign(self, source: Source) -> Column:
        hashed = hashed_parts(source.graph, self.seed, self.parts)
        degrees = np.zeros(source.vertices, np.int64) if self.one_pass else source.degrees()

        def placed() -> Iterator[Array]:
            for sources, targets in source.batches(source.ends, "placing edges"):
                _place(
                    sources, targets, degrees, self.one_pass, hashed, out := np.empty(len(sources), np.int32)
                )
                yield out

        return source.column(placed(), source.edges)
