"""NeuralSparse's learning. Each step draws k in-arcs for every vertex that has more.

The forward pass sees the draw itself, and the gradient goes through the Gumbel-softmax of the same noise.
"""

from typing import Any

import numpy as np
import torch

from ..gnn.selections import Choice
from ..graph.csr import offsets_of
from ..preprocess.sparsify.common.choosing import gumbel_noise, top_k
from ..preprocess.sparsify.common.thinning import arcs_among
from ..runtime.arrays import Array
from ..runtime.random import stream
from .edge_learning import Masking, Scorer, straight_through
from .study import Study

_LAST_TEMPERATURE = 0.1  # it falls from 1, by the same factor in each epoch


class _Neighbors(Masking):
    """Only the `contested` in-arcs, those of vertices with more than k, have masks."""

    def __init__(self, step: Any, study: Study, contested: Array) -> None:
        topology = study.graph.topology
        owners = np.full(topology.num_arcs, len(contested))
        owners[contested] = np.arange(len(contested))
        super().__init__(step, study, owners, len(contested))
        degrees = topology.in_degrees[topology.in_degrees > step.k]
        self._offsets = offsets_of(degrees)
        self._rows = torch.from_numpy(np.repeat(np.arange(len(degrees)), degrees))
        ends = topology.incoming.neighbors[contested], topology.incoming.sources()[contested]
        edges = topology.incoming_edges[contested]
        self._scorer = Scorer(self.network, ends, edges, True, stream(step.seed, "scorer"))

    def parameters(self) -> list[torch.Tensor]:
        return self._scorer.parameters

    def _softmax(self, scores: torch.Tensor) -> torch.Tensor:
        largest = np.maximum.reduceat(scores.detach().numpy(), self._offsets[:-1])
        powers = (scores - torch.from_numpy(largest)[self._rows]).exp()
        return powers / powers.new_zeros(len(largest)).index_add(0, self._rows, powers)[self._rows]

    def drawn(self, epoch: int) -> list[torch.Tensor]:
        noise = gumbel_noise(len(self._rows), stream(self.step.seed, f"neighbours {epoch}"))
        scores = self._scorer() + torch.from_numpy(noise.astype(np.float32))
        soft = self._softmax(scores / _LAST_TEMPERATURE ** (epoch / self.step.epochs))
        return [straight_through(top_k(self._offsets, scores.detach().numpy(), self.step.k), soft)]

    def settled(self) -> tuple[list[Array], Array]:
        mask = top_k(self._offsets, self._scorer().numpy(), self.step.k)
        return [mask], mask


def learn(step: Any, study: Study) -> Choice:
    topology, mask = study.graph.topology, arcs_among(study.graph)
    contested = np.flatnonzero(np.repeat(topology.in_degrees > step.k, topology.in_degrees))
    if len(contested):
        slots = topology.incoming_edges.astype(np.int64)
        if not topology.directed:
            slots = 2 * slots + (topology.incoming.neighbors > topology.incoming.sources())
        mask.reshape(-1)[slots[contested]] = _Neighbors(step, study, contested).learn()
    return Choice(np.atleast_2d(mask.T), {})
