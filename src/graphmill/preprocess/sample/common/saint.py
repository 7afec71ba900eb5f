"""What GraphSAINT's four samplers share: the weights that undo their preferences.

Subgraphs are drawn beforehand until they hold `coverage` times n vertices. If M were drawn, C_v had the
vertex v and C_uv the edge from u, then that edge weighs C_v / C_uv and the loss of v weighs M / (C_v n).

Paper: Zeng et al., "GraphSAINT: Graph Sampling Based Inductive Learning Method", ICLR 2020.
"""

import dataclasses
from collections.abc import Iterator
from functools import cached_property
from typing import TypeVar

import numpy as np

from ....graph.batch import Batch
from ....runtime.arrays import Array
from ....runtime.phases import phase, progress
from ....runtime.random import stream
from .appearances import Appearances, count_appearances
from .base import Epoch
from .drawing import subkey, uniforms
from .numbering import distinct
from .subgraph import Choosing, SubgraphSampling

_HEAVIEST_EDGE, _NEVER_SEEN = 1e4, 0.1


@dataclasses.dataclass(frozen=True, kw_only=True)
class Saint(SubgraphSampling):
    coverage: int = 50

    def __post_init__(self) -> None:
        super().__post_init__()
        self._whole("coverage", 0)


T = TypeVar("T", bound=Saint)


def below(size: int, count: int, key: int) -> Array:
    """`count` independent, uniform numbers below `size`."""
    return (uniforms(key, count) * size).astype(np.int64)


class SaintSampler(Choosing[T]):
    def _presampled(self) -> Iterator[Array]:
        wanted, total, number = self.step.coverage * self.graph.num_vertices, 0, 0
        while total < wanted:
            progress(f"{total / wanted:.0%}")
            positions, _ = distinct(self._choose(subkey(stream(self.step.seed, "presampling"), number)))
            total, number = total + len(positions), number + 1
            yield positions

    @cached_property
    def _appearances(self) -> Appearances:
        with phase("presample"):
            return count_appearances(self.graph, self._presampled())

    def _epoch(self, key: int, pool: Array, shuffle: bool, cover: bool) -> Epoch:
        if self.step.coverage and not cover:
            _ = self._appearances  # counted here, so that workers need not
        return super()._epoch(key, pool, shuffle, cover)

    def _of_choice(self, seeds: Array, vertices: Array, population: int) -> Batch:
        if not self.step.coverage:
            return self._of_growth(seeds, vertices)
        seen, (positions, picks) = self._appearances, self._induce(seeds, vertices)
        # A fresh subgraph may have an edge that none had before: this is then its one appearance.
        ratios = np.maximum(seen.vertices[positions], 1)[picks.owners] / np.maximum(
            seen.edges[picks.edges], 1
        )
        losses = seen.subgraphs / (np.maximum(seen.vertices[seeds], _NEVER_SEEN) * population)
        picks = picks._replace(weights=np.minimum(ratios, _HEAVIEST_EDGE).astype(np.float32))
        return self._subgraph(positions, len(seeds), picks, loss_weights=losses.astype(np.float32))

    def _of_growth(self, seeds: Array, vertices: Array) -> Batch:
        """The counts say nothing of a subgraph grown from given seeds, so its edges stand in for the rest."""
        positions, picks = self._induce(seeds, vertices)
        ratios = self.arcs.degrees(positions)[picks.owners] / np.bincount(picks.owners)[picks.owners]
        return self._subgraph(positions, len(seeds), picks._replace(weights=ratios.astype(np.float32)))
