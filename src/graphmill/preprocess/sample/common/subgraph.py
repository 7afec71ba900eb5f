"""Subgraph sampling: choose vertices, and keep every edge among them for every layer."""

import dataclasses
from abc import abstractmethod
from typing import Any, TypeVar

import numpy as np

from ....graph.batch import Batch
from ....runtime.arrays import NO_INTEGERS, Array
from .among import arcs_among
from .arcs import spans
from .base import Epoch, S, Sampler, Sampling
from .drawing import Picks
from .numbering import Numbering, distinct

_FEWEST, _MOST = 32, 6000  # vertices in a batch, unless the step says
_VERTICES_PER_SEED = 4  # room for context, when an epoch must cover its seeds


class Induced(Sampler[S]):
    kind = "subgraph"

    def _induce(self, seeds: Array, vertices: Array) -> tuple[Array, Picks]:
        numbering = Numbering(seeds, len(vertices))
        numbering.add(vertices)
        return numbering.positions, arcs_among(self.arcs, numbering, numbering.positions)

    def _subgraph(self, positions: Array, seeds: int, picks: Picks, **rest: Any) -> Batch:
        return self._batch(positions, [seeds, len(positions) - seeds], [picks], **rest)

    def _renormalized(self, positions: Array, seeds: int, picks: Picks, **rest: Any) -> Batch:
        """A graph of its own: unweighted, with the degrees that it has inside the batch."""
        looping = picks.owners[positions[picks.sources] == positions[picks.owners]]
        degrees, loops = (np.bincount(rows, minlength=len(positions)) for rows in (picks.owners, looping))
        return self._subgraph(positions, seeds, picks, degrees=degrees, loops=loops, **rest)


@dataclasses.dataclass(frozen=True, kw_only=True)
class SubgraphSampling(Sampling):
    """`batch_size` is about how many vertices a batch has; 0 leaves it to the graph's size."""

    batch_size: int = 0


G = TypeVar("G", bound=SubgraphSampling)


@dataclasses.dataclass(frozen=True, eq=False)
class ChosenEpoch(Epoch):
    """The method chooses each batch's vertices, and those that are in the pool are its seeds."""

    sampler: "Choosing[Any]"
    sorter: Array
    ascending: Array  # the pool, by `sorter`

    def _make(self, share: Array, key: int) -> Batch:
        vertices, _ = distinct(self.sampler._choose(key, share, self.pool))
        first, last = (np.searchsorted(self.ascending, vertices, side) for side in ("left", "right"))
        indices = self.sorter[spans(first, last - first)[0]]
        batch = self.sampler._of_choice(self.pool[indices], vertices, len(self.pool))
        return dataclasses.replace(batch, seed_indices=indices)


class Choosing(Induced[G]):
    """A method that needs no seeds."""

    @property
    def batch_size(self) -> int:
        return self.step.batch_size or min(max(-(-self.graph.num_vertices // 4), _FEWEST), _MOST)

    @abstractmethod
    def _choose(self, key: int, share: Array | None = None, pool: Array = NO_INTEGERS) -> Array:
        """Positions, which may repeat. In an epoch, `share` is the batch's part of what `_plan` gave."""

    @abstractmethod
    def _grow(self, seeds: Array, key: int) -> Array:
        """The same, starting from at least one seed."""

    def _plan(self, key: int, shuffle: bool) -> tuple[Array, int]:
        return np.arange(-(-self.graph.num_vertices // self.batch_size)), 1

    def _of_choice(self, seeds: Array, vertices: Array, population: int) -> Batch:
        return self._of_growth(seeds, vertices)

    def _of_growth(self, seeds: Array, vertices: Array) -> Batch:
        positions, picks = self._induce(seeds, vertices)
        return self._renormalized(positions, len(seeds), picks)

    def _epoch(self, key: int, pool: Array, shuffle: bool, cover: bool) -> Epoch:
        if cover or not len(pool):
            size = max(1, self.batch_size // _VERTICES_PER_SEED)
            return dataclasses.replace(super()._epoch(key, pool, shuffle, cover), size=size)
        sorter = np.argsort(pool, kind="stable")
        return ChosenEpoch(self, key, pool, *self._plan(key, shuffle), sorter, pool[sorter])

    def _anywhere(self, key: int) -> Batch:
        if not self.graph.num_vertices:
            return super()._anywhere(key)
        vertices, _ = distinct(self._choose(key))
        batch = self._of_choice(vertices, vertices, self.graph.num_vertices)
        return dataclasses.replace(batch, seed_indices=batch.positions)

    def batch_around(self, seeds: Array, key: int) -> Batch:
        return self._of_growth(seeds, self._grow(seeds, key) if len(seeds) else seeds)
