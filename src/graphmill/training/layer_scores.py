"""The learning in our approximation of AdaptiveGCN: for each layer, a scorer and a coin for each edge."""

import math
from typing import Any

import numpy as np
import torch

from ..gnn.selections import Choice
from ..preprocess.sparsify.common.base import uniforms
from ..preprocess.sparsify.common.choosing import without_lowest
from ..runtime.arrays import Array
from ..runtime.random import stream
from .edge_learning import Masking, Scorer, straight_through
from .study import Study
from .wiring import View

_PENALTY = 10.0  # on the squared gap between the mean chance of staying and its target


class _Layers(Masking):
    def __init__(self, step: Any, study: Study) -> None:
        graph = study.graph
        super().__init__(step, study, graph.topology.incoming_edges, graph.num_edges)
        ends, edges = graph.topology.edge_ends, np.arange(graph.num_edges)
        self._scorers = [
            Scorer(self.network, ends, edges, graph.directed, stream(step.seed, f"scorer {number}"))
            for number in range(step.layers)
        ]
        self._first_logit = math.log(max(1 - step.rate, 0.01) / max(step.rate, 0.01))
        self._logits: list[torch.Tensor] = []

    def parameters(self) -> list[torch.Tensor]:
        return [parameter for scorer in self._scorers for parameter in scorer.parameters]

    def drawn(self, epoch: int) -> list[torch.Tensor]:
        self._logits, masks = [scorer() + self._first_logit for scorer in self._scorers], []
        for number, logits in enumerate(self._logits):
            chances = uniforms(len(logits), stream(self.step.seed, f"coins {epoch} {number}"))
            noise = np.log(chances / (1 - chances))  # the difference of two Gumbel draws
            noisy = logits + torch.from_numpy(noise.astype(np.float32))
            masks.append(straight_through(noisy.detach().numpy() > 0, noisy.sigmoid()))
        return masks

    def penalty(self, view: View) -> torch.Tensor | float:
        return _PENALTY * sum(
            (logits.sigmoid().mean() - (1 - self.step.rate)) ** 2 for logits in self._logits
        )

    def settled(self) -> tuple[list[Array], list[Array]]:
        every, key = np.ones(self.network.graph.num_edges, np.bool_), stream(self.step.seed, "ties")
        masks = [without_lowest(every, scorer().numpy(), self.step.rate, key) for scorer in self._scorers]
        return masks, masks


def learn(step: Any, study: Study) -> Choice:
    if not study.graph.num_edges:
        return Choice(np.zeros((step.layers, 0), np.bool_), {})
    return Choice(np.array(_Layers(step, study).learn()), {})
