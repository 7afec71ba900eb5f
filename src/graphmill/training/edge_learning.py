"""What the learned sparsifiers share: training masks on the edges together with a model."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from ..graph.attachments import Attachments
from ..graph.graph import Graph
from ..runtime.arrays import Array
from ..runtime.gpu.choice import on_device
from ..runtime.memory import require_memory
from ..runtime.phases import progress
from ..runtime.random import stream
from .dropout import Dropout
from .epochs import score_of
from .fitting import adam, diverged
from .masked_wiring import Entries
from .network import Network
from .plugins import Plugin
from .pytorch import equal_threads, with_gradients
from .study import Study, study_for
from .wiring import View

_HIDDEN = 16
_JUDGED_EVERY = 5  # epochs


@contextmanager
def studying(graph: Graph, task: dict[str, Any]) -> Iterator[Study]:
    """On the whole graph in the order of its ids, so that no lossless step changes what is learned."""
    topology = graph.topology.without_layouts().in_id_order()
    own = graph.attachments
    kept = Attachments(packing=own.packing, activation_packing=own.activation_packing)
    kept = replace(kept, has_nearest_neighbors=own.has_nearest_neighbors, learned_split=own.learned_split)
    # PyTorch's sums round differently on more threads, which would tip close choices.
    with on_device("cpu"), equal_threads(1), with_gradients():
        plain = graph.with_parts(topology=topology, origin=replace(graph.origin, attachments=kept))
        yield study_for(plain, **task)


def straight_through(hard: Array, soft: torch.Tensor) -> torch.Tensor:
    """The values of `hard`, with the gradient of `soft`."""
    return torch.from_numpy(hard.astype(np.float32)) + (soft - soft.detach())


class Scorer:
    """An MLP with one hidden layer, over the features at an edge's two ends and over its weight."""

    def __init__(
        self, network: Network, ends: tuple[Array, Array], edges: Array, ordered: bool, key: int
    ) -> None:
        require_memory(4 * 8 * _HIDDEN * len(edges), "scoring every edge")
        self._x, self._ordered = network.whole.x, ordered
        self._ends = [torch.from_numpy(end.astype(np.int64)) for end in ends]
        weights = np.zeros(len(edges)) if network.graph.weights is None else network.graph.weights[edges]
        sizes = np.arcsinh(np.nan_to_num(weights))
        self._sizes = torch.from_numpy((sizes / (np.abs(sizes).max(initial=0) or 1)).astype(np.float32))
        random = np.random.default_rng(key)
        shapes = (network.model.inputs, _HIDDEN * (1 + ordered)), (2, _HIDDEN), (_HIDDEN, 1)
        self.parameters = [
            torch.tensor(random.uniform(-1, 1, shape) * math.sqrt(6 / sum(shape)), dtype=torch.float32)
            for shape in shapes
        ]
        self.parameters[1][0] = 0
        for parameter in self.parameters:
            parameter.requires_grad_()

    def __call__(self) -> torch.Tensor:
        first, (bias, by_weight), last = self.parameters
        h = self._x @ first if isinstance(self._x, torch.Tensor) else self._x.times(first)
        sent, received = h.chunk(2, 1) if self._ordered else (h, h)
        sums = sent.index_select(0, self._ends[0]) + (received + bias).index_select(0, self._ends[1])
        return (torch.addr(sums, self._sizes, by_weight).relu() @ last)[:, 0]


class Masking(Plugin):
    """`owners` has, for each in-arc, the index of its mask among `count`."""

    def __init__(self, step: Any, study: Study, owners: Array, count: int) -> None:
        super().__init__(study.network(), np.flatnonzero(study.splits["train"]))
        self.step, self._study = step, study
        self._x = self.network.whole.x
        self._entries = Entries(study.graph, self.network.pooling, owners, count)

    @abstractmethod
    def drawn(self, epoch: int) -> list[torch.Tensor]:
        """The masks for a step of training: one for each layer, or one for all."""

    @abstractmethod
    def settled(self) -> tuple[list[Array], Any]:
        """The masks to validate with, and what to keep if they do best."""

    def _view(self, masks: list[torch.Tensor]) -> View:
        wirings = [self._entries.masked(mask) for mask in masks]
        return View(self._x, wirings * (len(self.network.model.layers) // len(masks)))

    def _judge(self, judged: Array, epoch: int) -> tuple[tuple[float, float], Any]:
        with torch.no_grad():
            masks, result = self.settled()
            view = self._view([torch.from_numpy(mask.astype(np.float32)) for mask in masks])
            out = self.network(view=view, plugins=[self])
        accuracy, loss = score_of(out[judged], torch.from_numpy(self._study.labels[judged]))
        if not math.isfinite(loss):
            raise diverged(epoch, loss)
        return (accuracy, -loss), result

    def learn(self, stage: str = "") -> Any:
        """What `settled` gave when validation went best; with no validation split, at the end."""
        study, epochs, best, result = self._study, self.step.epochs, (-1.0, 0.0), None
        best_epoch = 0
        optimizer, judged = adam(self.network, [self], study.recipe), np.flatnonzero(study.splits["val"])
        rows, labels = torch.from_numpy(self.trained), torch.from_numpy(study.labels[self.trained])
        for epoch in range(1, epochs + 1):
            progress(f"{stage}epoch {epoch:,} of {epochs:,}")
            optimizer.zero_grad()
            view = self._view(self.drawn(epoch))
            dropout = Dropout(study.recipe.dropout, stream(self.step.seed, f"dropout {stage}{epoch}"))
            loss = functional.cross_entropy(self.network(dropout, view, [self]).index_select(0, rows), labels)
            (loss + self.penalty(view)).backward()
            optimizer.step()
            self.after_step()
            if epoch == epochs or (len(judged) and epoch % _JUDGED_EVERY == 0):
                score, found = self._judge(judged if len(judged) else self.trained, epoch)
                if score > best:
                    best, best_epoch, result = score, epoch, found
                if 0 < study.recipe.patience <= epoch - best_epoch:
                    break
        return result
