"""Layer-wise sampling: all the targets of a layer share one draw of sources.

A layer's targets stay in the layer below, since every model reads a vertex's own row. So a vertex's own term
is exact, and only its neighbours are drawn.
"""

import dataclasses
from abc import abstractmethod
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from ....graph.batch import Batch, Draws
from ....runtime.arrays import Array
from .base import Sampler, Sampling
from .drawing import Picks, subkey, with_replacement
from .fanouts import counts_text, fit_to_layers, parse_counts
from .numbering import Numbering


@dataclasses.dataclass(frozen=True, kw_only=True)
class WithSizes(Sampling):
    sizes: Any = "400/400"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("sizes", counts_text(parse_counts("sizes", self.sizes, allow_all=False)))

    def for_layers(self, count: int) -> Self:
        return dataclasses.replace(self, sizes=fit_to_layers(self, "sizes", self.sizes.count("/") + 1, count))


W = TypeVar("W", bound=WithSizes)


class Hop(NamedTuple):
    picks: Picks
    draws: Draws
    loop_weights: Array | None = None


class LayerWise(Sampler[W]):
    kind = "layer-wise"

    def _prepare(self) -> None:
        super()._prepare()
        self._sizes = parse_counts("sizes", self.step.sizes)
        self.hops = len(self._sizes)

    @abstractmethod
    def _hop(self, targets: Array, seeds: int, size: int, key: int) -> Hop:
        """The first `seeds` of the `targets` are the batch's seeds."""

    def batch_around(self, seeds: Array, key: int) -> Batch:
        numbering, counts, hops = Numbering(seeds), [len(seeds)], []
        for number, size in enumerate(self._sizes):
            known = numbering.count
            hop = self._hop(numbering.positions, len(seeds), size, subkey(key, number))
            hops.append(hop._replace(picks=hop.picks._replace(sources=numbering.add(hop.picks.sources))))
            counts.append(numbering.count - known)
        return self._batch(
            numbering.positions,
            counts,
            [hop.picks for hop in hops],
            draws=tuple(hop.draws for hop in hops),
            loop_weights=tuple(hop.loop_weights for hop in hops if hop.loop_weights is not None),
        )


def by_importance(whole: Picks, columns: Array, candidates: Array, masses: Array, size: int, key: int) -> Hop:
    """`size` independent draws in proportion to `masses`. `columns` has each arc's candidate."""
    chances = masses / masses.sum()
    counts = np.bincount(with_replacement(np.cumsum(masses), size, key), minlength=len(candidates))
    kept = np.flatnonzero(counts[columns])
    weights = counts[columns[kept]] / (size * chances[columns[kept]])
    return Hop(
        whole.only(kept)._replace(weights=weights.astype(np.float32)), Draws(candidates, chances, counts)
    )
