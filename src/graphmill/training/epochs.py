"""What each step of training learns from, and how the weights are scored between epochs."""

import math
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch.nn import functional

from ..gnn.block_matrices import links_of
from ..gnn.exact_pass import ExactPass
from ..gnn.mini_batches import background_workers, sampler_for
from ..gnn.prefetch import Waiting, prefetched
from ..preprocess.sample.common.base import Epoch
from ..runtime.arrays import Array
from .network import Network
from .plugins import Plugin
from .wiring import View


class LabelledView(NamedTuple):
    """`rows` of the view's output have these `labels`. Without `weights`, the loss is their mean."""

    view: View
    rows: torch.Tensor
    labels: torch.Tensor
    weights: torch.Tensor | None = None

    def loss(self, out: torch.Tensor) -> torch.Tensor:
        out = out.index_select(0, self.rows)
        if self.weights is None:
            return functional.cross_entropy(out, self.labels)
        return functional.cross_entropy(out, self.labels, reduction="none") @ self.weights


class Epochs(Protocol):
    def views(self, epoch: int) -> Iterator[LabelledView]:
        """Ask for the epochs in turn, from 1."""

    def score(self) -> tuple[float, float]:
        """The accuracy and the loss of the vertices that judge the weights."""

    def close(self) -> dict[str, Any]:
        """What the model's `origin` should say."""


def score_of(out: torch.Tensor, labels: torch.Tensor) -> tuple[float, float]:
    return (out.argmax(1) == labels).double().mean().item(), functional.cross_entropy(out, labels).item()


def _seen_by(plugins: Sequence[Plugin], view: View, epoch: int) -> View:
    for plugin in plugins:
        view = plugin.view(view, epoch)
    return view


class FullBatch:
    """One step an epoch. Losses add up in the order of `ids`, whatever the internal order."""

    def __init__(
        self, network: Network, labels: Array, trained: Array, judged: Array, plugins: Sequence[Plugin]
    ) -> None:
        def labelled(positions: Array) -> LabelledView:
            rows = network.graph.topology.internal_positions(positions).astype(np.int64)
            return LabelledView(network.whole, torch.from_numpy(rows), torch.from_numpy(labels[positions]))

        self._network, self._plugins = network, plugins
        self._training, self._judging = labelled(trained), labelled(judged)

    def views(self, epoch: int) -> Iterator[LabelledView]:
        yield self._training._replace(view=_seen_by(self._plugins, self._training.view, epoch))

    def score(self) -> tuple[float, float]:
        with torch.no_grad():
            return score_of(self._network().index_select(0, self._judging.rows), self._judging.labels)

    def close(self) -> dict[str, Any]:
        return {}


class MiniBatches:
    """A step for each of the sampler's batches that holds a training vertex.

    Scoring uses all neighbours, but only the rows that the judging vertices depend on.
    """

    def __init__(
        self, network: Network, labels: Array, trained: Array, judged: Array, plugins: Sequence[Plugin]
    ) -> None:
        model, graph = network.model, network.graph
        self._network, self._labels, self._trained, self._plugins = network, labels, trained, plugins
        self._sampler, self._waiting, self._steps = sampler_for(graph, len(model.layers)), Waiting(), 0
        self._exact = ExactPass(model, graph, network.feature_rows, judged)
        self._judged_labels = torch.from_numpy(labels[judged])
        for plugin in plugins:
            self._sampler = plugin.steer(self._sampler)
        workers = background_workers(2) if self._sampler is sampler_for(graph, len(model.layers)) else 0
        self._stream = prefetched(self._labelled, self._jobs(), workers, 2, self._waiting)

    def _jobs(self) -> Iterator[tuple[int, Epoch, int]]:
        """Without end, so that an epoch's first batch is drawn while the one before is scored."""
        for epoch in count(1):
            batches = self._sampler.epoch_at(epoch - 1, self._trained)
            yield from ((epoch, batches, number) for number in range(len(batches)))

    def _labelled(self, job: tuple[int, Epoch, int]) -> tuple[LabelledView | None, bool]:
        """And whether it ends its epoch."""
        epoch, batches, number = job
        batch, is_last, layers = batches[number], number == len(batches) - 1, len(self._network.model.layers)
        if not batch.num_seeds:
            return None, is_last
        if self._sampler.step.is_one_hop:
            links = links_of(batch, 1) * layers
        else:
            links = links_of(batch, layers, self._sampler.step.renormalizes)
        view = _seen_by(self._plugins, self._network.view_of(links, batch), epoch)
        view = self._network.with_features(view.for_seeds(batch.num_seeds))
        parts = np.arange(batch.num_seeds), self._labels[batch.positions[: batch.num_seeds]]
        return LabelledView(
            view, *map(torch.from_numpy, (*parts, batch.loss_weights.astype(np.float32)))
        ), is_last

    def views(self, epoch: int) -> Iterator[LabelledView]:
        for labelled, is_last in self._stream:
            if labelled:
                self._steps += 1
                yield labelled
            if is_last:
                return

    def score(self) -> tuple[float, float]:
        model, weights = self._network.model, self._network.weights()
        if not all(np.isfinite(values).all() for values in weights.values()):
            return 0.0, math.nan
        return score_of(
            torch.from_numpy(self._exact(type(model)(weights, **model.settings))), self._judged_labels
        )

    def close(self) -> dict[str, Any]:
        self._stream.close()
        return {"sampler": str(self._sampler.step), "steps": self._steps}
