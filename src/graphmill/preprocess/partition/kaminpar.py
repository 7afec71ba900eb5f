"""Deep multilevel partitioning, by KaMinPar, which the `kaminpar` extra installs.

Result: a small cut, with no part above `imbalance` times the mean. Method: as `metis`, but coarsening by
label propagation, and splitting the parts further as the graph is expanded again. That suits skewed degrees
and many parts. It runs on one thread, since with more its result changes from run to run.

Paper: Gottesbüren, Heuer, Sanders, Schulz and Seemaier, "Deep Multilevel Graph Partitioning", ESA 2021.
"""

from dataclasses import dataclass

from ...graph.csr import Csr
from ...runtime.arrays import Array
from ...runtime.extras import require
from ...runtime.random import stream
from .._native import run_apart
from .common.multilevel import Multilevel
from .common.source import Source


@dataclass(frozen=True, kw_only=True)
class Kaminpar(Multilevel):
    """Deep multilevel, for skewed degrees and many parts (needs the kaminpar extra).

    It needs the graph in memory, and ignores direction and loops. Groups and `imbalance` are enforced by the
    same repair as for `metis`.
    """

    method = "kaminpar"

    def owners(self, source: Source) -> Array:
        require("kaminpar", "kaminpar")
        return super().owners(source)

    def split(self, graph: Csr, weights: Array) -> Array:
        settings = self.parts, min(self.imbalance, self.parts), stream(self.seed, "kaminpar") % 2**31
        return run_apart("KaMinPar", "split_by_kaminpar", [*graph, weights], settings)
