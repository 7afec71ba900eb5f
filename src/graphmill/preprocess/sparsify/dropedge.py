"""DropEdge.

Result: a uniform subset of exactly floor((1 - rate) m) edges. Weights are not rescaled; a model normalises
by the degrees that remain. Training draws anew in each epoch, and evaluates on all the edges.

Paper: Rong, Huang, Xu and Huang, "DropEdge: Towards Deep Graph Convolutional Networks on Node
Classification", ICLR 2020.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...graph.graph import Graph
from ...graph.streamed import require_whole
from ...runtime.arrays import Array
from ...runtime.random import permutation, stream
from ..checks import check_flag, check_number
from ..step import Step
from ..traits import Cost
from .common.base import Sparsification, remaining
from .common.thinning import Thinned, arcs_among
from .common.training import EachEpoch


@dataclass(frozen=True, kw_only=True)
class DropEdge(Sparsification):
    """Drop a share of the edges at random; in training, another share in each epoch.

    `rate` is the share to drop. An undirected edge goes whole. With `symmetric=false` its two directions are
    drawn apart, as in the paper, and the result is directed. The arcs of a directed graph are always drawn
    apart.

    Only as one of `train`'s steps does it draw anew in each epoch. Anywhere else it draws once, so training
    on a prepared graph sees only that draw.
    """

    method = "dropedge"
    cost = Cost(vertex=20, arc=30, doubt=4)
    rate: float = 0.2
    symmetric: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("rate", self.rate)
        check_flag("symmetric", self.symmetric)

    def draw(self, graph: Graph, purpose: str) -> Array:
        require_whole(graph)
        mask = np.ones(graph.num_edges, np.bool_) if self.symmetric else arcs_among(graph)
        slots = np.flatnonzero(mask)
        shuffled = permutation(len(slots), stream(self.seed, purpose))
        mask.reshape(-1)[slots[shuffled[remaining(len(slots), self.rate) :]]] = False
        return mask

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        # A second such step in a chain must not repeat the first one's numbers.
        thinned = Thinned(graph, self.draw(graph, f"dropedge among {graph.num_edges}"))
        return thinned.graph.with_attachments(is_sparsified=True), thinned.counts

    def for_training(self, task: dict[str, Any]) -> Step:
        return EachEpoch(step=self)
