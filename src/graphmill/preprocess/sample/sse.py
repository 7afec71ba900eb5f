"""Stochastic steady-state embedding: its batches, and the update of its store.

Result: a batch of vertices with all their in-neighbours. A caller computes T from the neighbours' stored
embeddings, and `update` moves the batch's own towards it. O(sum of the batch's degrees).

Paper: Dai et al., "Learning Steady-States of Iterative Algorithms over Graphs", ICML 2018.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...graph.batch import Batch
from ...graph.graph import Graph
from ...runtime.arrays import Array
from .common.base import Sampling
from .common.drawing import Picks, all_neighbors
from .common.nodewise import NodeWise
from .common.stores import fresh_rows, require_store


@dataclass(frozen=True, kw_only=True)
class SteadyState(Sampling):
    """One whole hop, over embeddings that are stored between batches.

    The store is your array, with a row for each of `graph.ids`. The sampler's `update(store, batch, fresh)`
    moves the seeds' rows a share `alpha` of the way to `fresh`, and with `normalize` scales them to length 1.
    `train` does this by itself.
    """

    method = "sse"
    keeps_embeddings = True
    is_one_hop = True
    alpha: float = 0.9
    normalize: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._fraction("alpha")
        self._truth("normalize")

    def sampler(self, graph: Graph) -> "SteadyStateSampler":
        return SteadyStateSampler(graph, self)


class SteadyStateSampler(NodeWise[SteadyState]):
    hops = 1

    def _neighbors(self, frontier: Array, hop: int, key: int) -> Picks:
        return all_neighbors(self.arcs, frontier)

    def update(self, store: Array, batch: Batch, fresh: Any) -> None:
        """Move the seeds' rows of `store` a share `alpha` of the way to `fresh`, and renormalise them."""
        require_store("store", store, self.graph, writable=True)
        seeds, alpha = batch.positions[: batch.num_seeds], self.step.alpha
        mixed = (1 - alpha) * store[seeds] + alpha * fresh_rows(fresh, len(seeds), len(seeds), store)
        if self.step.normalize:
            lengths = np.linalg.norm(mixed, axis=1, keepdims=True)
            np.divide(mixed, lengths, out=mixed, where=lengths > 0)
        store[seeds] = mixed
