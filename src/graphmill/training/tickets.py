"""The rounds that find a graph lottery ticket. Each starts from the same weights, with fresh masks of 1."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from ..gnn.selections import Choice
from ..preprocess.sparsify.common.choosing import without_lowest
from ..runtime.arrays import Array
from ..runtime.random import stream
from .edge_learning import Masking
from .study import Study
from .wiring import View

_EDGES = "edges"


class _Round(Masking):
    """`kept` says which edges are left, and which values of each weight matrix."""

    def __init__(self, step: Any, study: Study, kept: dict[str, Array]) -> None:
        super().__init__(step, study, study.graph.topology.incoming_edges, study.graph.num_edges)
        self._kept = {key: torch.from_numpy(mask.astype(np.float32)) for key, mask in kept.items()}
        self._masks = {key: mask.clone().requires_grad_() for key, mask in self._kept.items()}

    def parameters(self) -> list[torch.Tensor]:
        return list(self._masks.values())

    def drawn(self, epoch: int) -> list[torch.Tensor]:
        return [self._masks[_EDGES]]

    def weights(self, number: int, own: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        return {key: value * self._masks.get(f"convs.{number}.{key}", 1) for key, value in own.items()}

    def penalty(self, view: View) -> torch.Tensor | float:
        rates = dict.fromkeys(self._masks, self.step.weight_penalty) | {_EDGES: self.step.edge_penalty}
        return sum(rates[key] * mask.sum() for key, mask in self._masks.items())

    def after_step(self) -> None:
        """No mask turns negative, or a degree could."""
        with torch.no_grad():
            for key, mask in self._masks.items():
                mask.clamp_(min=0).mul_(self._kept[key])

    def settled(self) -> tuple[list[Array], dict[str, Array]]:
        masks = {key: mask.detach().numpy().copy() for key, mask in self._masks.items()}
        return [masks[_EDGES]], masks


def _pruned(kept: dict[str, Array], sizes: dict[str, Array], rate: float, ties: int) -> dict[str, Array]:
    """One threshold for all of `kept`: a small last layer has less to spare than a wide first one."""
    masks, scores = (np.concatenate([arrays[key].reshape(-1) for key in kept]) for arrays in (kept, sizes))
    ends = np.cumsum([mask.size for mask in kept.values()])
    parts = np.split(without_lowest(masks, scores, rate, ties), ends[:-1])
    return {key: part.reshape(mask.shape) for (key, mask), part in zip(kept.items(), parts, strict=True)}


def rounds(step: Any, study: Study) -> Iterator[Choice]:
    shapes = {key: one for key, one in study.shapes.items() if key.startswith("convs.") and len(one) == 2}
    weights = {key: np.ones(shape, np.bool_) for key, shape in shapes.items()}
    edges = {_EDGES: np.ones(study.graph.num_edges, np.bool_)}
    for number in range(1, step.rounds + 1):
        sizes = _Round(step, study, edges | weights).learn(f"round {number}, ")
        edges = _pruned(edges, sizes, step.rate, stream(step.seed, f"edges {number}"))
        weights = _pruned(weights, sizes, step.weight_rate, stream(step.seed, f"weights {number}"))
        yield Choice(edges[_EDGES][None], weights)


def learn(step: Any, study: Study) -> Choice:
    *_, last = rounds(step, study)
    return last
