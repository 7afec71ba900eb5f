"""The rounds that find a graph lottery ticket. Each starts from the same weights, with fresh masks of 1."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from ..preprocess.sparsify._choosing import without_lowest
from ..preprocess.sparsify._learned import Choice
from ..runtime.arrays import Array
from ..runtime.random import stream
from .edge_learning import Masking
from .study import Study
from .wiring import View

_EDGES = "edges"


class _Round(Masking):
    """`kept` says which edges are left, and which values of each weight matrix."""

    def __init__(self, step: Any, study: Study, kept: dict[str, Array]) -> None:
        super().__init__(step, study, study.graph._topology.incoming_edges, study.graph.num_edges)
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


def rounds(step: Any, study: Study) -> Iterator[Choice]:
    shapes = {key: one for key, one in study.shapes.items() if key.startswith("convs.") and len(one) == 2}
    kept = {
        key: np.ones(shape, np.bool_) for key, shape in (shapes | {_EDGES: (study.graph.num_edges,)}).items()
    }
    for number in range(1, step.rounds + 1):
        sizes = _Round(step, study, kept).learn(f"round {number}, ")
        for key, mask in kept.items():
            rate, ties = (
                step.rate if key == _EDGES else step.weight_rate,
                stream(step.seed, f"{key} {number}"),
            )
            kept[key] = without_lowest(mask.reshape(-1), sizes[key].reshape(-1), rate, ties).reshape(
                mask.shape
            )
        yield Choice(kept[_EDGES][None], {key: kept[key] for key in shapes})


def learn(step: Any, study: Study) -> Choice:
    *_, last = rounds(step, study)
    return last
