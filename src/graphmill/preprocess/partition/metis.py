"""Multilevel partitioning, by METIS.

Result: a small cut, with no part above `imbalance` times the mean. Method: with no direction or loops, and
parallel edges as one heavier edge, contract heavy matchings until the graph is small, split that, and refine
the boundary on the way back. About O(m). pymetis takes one balance constraint, so types and training
vertices are balanced afterwards.

Paper: Karypis and Kumar, "Multilevel k-way Partitioning Scheme for Irregular Graphs", Journal of Parallel
and Distributed Computing 1998.
"""

from dataclasses import dataclass

from ...graph.csr import Csr
from ...runtime.arrays import Array
from ...runtime.random import stream
from .._native import run_metis
from .common.multilevel import Multilevel


@dataclass(frozen=True, kw_only=True)
class Metis(Multilevel):
    """Multilevel: coarsen, split, refine (METIS).

    It needs the graph in memory. Its Python binding takes one balance constraint, so to balance groups
    graphmill moves vertices afterwards, those that lose least first, and refines the result. Expect a larger
    cut than METIS's own multi-constraint mode gives. The same repair enforces `imbalance` where the library
    misses it, and leaves no part empty.
    """

    method = "metis"

    def split(self, graph: Csr, weights: Array) -> Array:
        settings = self.parts, min(self.imbalance, self.parts), stream(self.seed, "metis") % 2**31
        return run_metis("split_by_metis", [*graph, weights], settings, effort=self.parts.bit_length())
