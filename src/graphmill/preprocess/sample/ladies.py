"""Layer-dependent importance sampling.

Result: for each layer, from the top down, up to t distinct vertices among the targets and their neighbours,
with p(u) in proportion to the squares in column u of D^-1 (A + I), over the targets' rows. The seeds are
added, column u is divided by p(u), and each row is normalised, which is biased. With `unbiased`, the draws
are independent and weigh 1 / (t p(u)), and nothing is added or normalised. O(sum of the targets' degrees).

Paper: Zou et al., "Layer-Dependent Importance Sampling for Training Deep and Large Graph Convolutional
Networks", NeurIPS 2019.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...graph.batch import Draws
from ...graph.graph import Graph
from ...runtime.arrays import Array
from .common.drawing import all_neighbors, without_replacement
from .common.layerwise import Hop, LayerWise, WithSizes, by_importance
from .common.numbering import distinct


@dataclass(frozen=True, kw_only=True)
class Ladies(WithSizes):
    """For each layer, vertices among the neighbours of the layer above.

    Without `unbiased`, a target's own row is weighed too, by the batch's `loop_weights`. A batch that reaches
    a hub reads all the hub's edges.
    """

    method = "ladies"
    sizes: Any = "64/64"
    unbiased: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._truth("unbiased")

    def sampler(self, graph: Graph) -> "LadiesSampler":
        return LadiesSampler(graph, self)


class LadiesSampler(LayerWise[Ladies]):
    def _hop(self, targets: Array, seeds: int, size: int, key: int) -> Hop:
        whole, degrees = all_neighbors(self.arcs, targets), self.arcs.gcn_degrees(targets)
        candidates, indices = distinct(np.concatenate([targets, whole.sources]))
        own, columns = indices[: len(targets)], indices[len(targets) :]
        proper = columns != own[whole.owners]  # the graph's loops give way to the one that I adds
        squares = degrees**-2
        masses = np.bincount(indices, np.concatenate([squares, squares[whole.owners] * proper]))
        if self.step.unbiased:
            return by_importance(whole, columns, candidates, masses, size, key)

        chances, counts = masses / masses.sum(), np.zeros(len(candidates), np.int64)
        counts[without_replacement(masses, size, key)] = 1
        factors = counts / chances
        factors[own[:seeds]] = 1 / chances[own[:seeds]]
        sums = factors[own] + np.bincount(whole.owners, factors[columns] * proper, len(targets))
        scale = np.divide(degrees, sums, out=np.zeros(len(targets)), where=sums > 0)
        weights = (factors[columns] * scale[whole.owners]).astype(np.float32)
        picks = whole._replace(weights=weights).only(np.flatnonzero(weights))
        return Hop(picks, Draws(candidates, chances, counts), (factors[own] * scale).astype(np.float32))
