"""Node-wise sampling: each vertex draws its neighbours once, in the hop after the one that found it."""

import dataclasses
from abc import abstractmethod
from typing import Any, Self, TypeVar

import numpy as np

from ....graph.batch import Batch
from ....graph.graph import Graph
from ....runtime.arrays import Array
from .arcs import Arcs, runs_of, types_of
from .base import S, Sampler, Sampling
from .drawing import Picks, pick, subkey
from .fanouts import fanout_table, fanouts_text, fit_to_layers, parse_fanouts
from .numbering import Numbering


class NodeWise(Sampler[S]):
    kind = "node-wise"
    hops: int

    @abstractmethod
    def _neighbors(self, frontier: Array, hop: int, key: int) -> Picks: ...

    def _fields(self, rows: int) -> dict[str, Any]:
        return {}

    def batch_around(self, seeds: Array, key: int) -> Batch:
        numbering, counts, hops = Numbering(seeds), [len(seeds)], []
        for hop in range(self.hops):
            known = numbering.count
            picks = self._neighbors(numbering.positions[known - counts[-1] :], hop, subkey(key, hop))
            np.add(picks.owners, known - counts[-1], out=picks.owners)
            hops.append(picks._replace(sources=numbering.add(picks.sources)))
            counts.append(numbering.count - known)
        return self._batch(numbering.positions, counts, hops, **self._fields(numbering.count))


@dataclasses.dataclass(frozen=True, kw_only=True)
class WithFanouts(Sampling):
    fanouts: Any = "25/10"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("fanouts", fanouts_text(parse_fanouts(self.fanouts)))

    def check(self, graph: Graph) -> None:
        fanout_table(parse_fanouts(self.fanouts), graph)

    def for_layers(self, count: int) -> Self:
        hops = len(next(iter(parse_fanouts(self.fanouts).values())))
        return dataclasses.replace(self, fanouts=fit_to_layers(self, "fanouts", hops, count))


F = TypeVar("F", bound=WithFanouts)


class ByFanout(NodeWise[F]):
    """Draws from each vertex's arcs; on a typed graph, from each of its relations apart."""

    def _prepare(self) -> None:
        super()._prepare()
        self._fanouts = fanout_table(parse_fanouts(self.step.fanouts), self.graph)
        self._runs = runs_of(self.graph) if types_of(self.graph) else None
        self.hops = len(self._fanouts)

    def _neighbors(self, frontier: Array, hop: int, key: int) -> Picks:
        if self._runs is None:
            arcs, owners = self.arcs, np.arange(len(frontier))
            (starts, lengths), fanouts = arcs.ranges(frontier), self._fanouts[hop, 0]
        else:
            arcs = self._runs.arcs
            runs, starts, lengths, owners = self._runs.of_rows(frontier)
            fanouts = self._fanouts[hop][self._runs.relations[runs]]
        return self._draw(arcs, starts, lengths, owners, fanouts, key)

    def _draw(
        self, arcs: Arcs, starts: Array, lengths: Array, owners: Array, fanouts: Array, key: int
    ) -> Picks:
        return pick(arcs, starts, lengths, owners, fanouts, key, replace=False)
