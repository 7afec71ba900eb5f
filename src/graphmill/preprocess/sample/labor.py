"""Layer-neighbour sampling (LABOR-0).

Result: as many neighbours as `sage` draws on average, but fewer distinct vertices. Method: at each hop every
source u has one uniform r_u, which all its targets share; the edge into v is kept if r_u < s / d(v), and
weighs the inverse of that chance. O(sum of the targets' degrees).

Paper: Balin and Çatalyürek, "Layer-Neighbor Sampling: Defusing Neighborhood Explosion in GNNs", NeurIPS 2023.
Its further rounds of importance sampling are left out.
"""

from dataclasses import dataclass

import numpy as np

from ...graph.csr import offsets_of
from ...graph.graph import Graph
from ...runtime.arrays import Array
from ...runtime.parallel import parallel
from .common.arcs import Arcs
from .common.drawing import ALL, Picks, empty_picks, uniform
from .common.nodewise import ByFanout, WithFanouts

_RANGES_PER_CHUNK = 1 << 8


@parallel
def _keep(
    start: int, stop: int, arcs: Arcs, ranges: tuple[Array, ...], key: int, places: Array, out: Picks
) -> None:
    """With an empty `out`, it only counts: into `places`."""
    starts, lengths, owners, chances = ranges
    for index in range(start, stop):
        place, chance = places[index], chances[index]
        for arc in range(starts[index], starts[index] + lengths[index]):
            if uniform(key, arcs.neighbors[arc]) < chance:
                if len(out.sources):
                    out.sources[place], out.edges[place] = arcs.neighbors[arc], arcs.edges[arc]
                    out.owners[place], out.weights[place] = owners[index], 1 / chance
                place += 1
        if not len(out.sources):
            places[index] = place


@dataclass(frozen=True, kw_only=True)
class Labor(WithFanouts):
    """The fan-out of `sage` on average, with neighbours shared among the targets.

    A batch that reaches a hub reads all the hub's edges.
    """

    method = "labor"

    def sampler(self, graph: Graph) -> "LaborSampler":
        return LaborSampler(graph, self)


class LaborSampler(ByFanout[Labor]):
    def _draw(
        self, arcs: Arcs, starts: Array, lengths: Array, owners: Array, fanouts: Array, key: int
    ) -> Picks:
        chances = np.where(fanouts == ALL, 1, np.minimum(1, fanouts / np.maximum(lengths, 1)))
        ranges, counts = (starts, lengths, owners, chances), np.zeros(len(starts), np.int64)
        _keep(len(starts), arcs, ranges, key, counts, empty_picks(0), grain=_RANGES_PER_CHUNK)
        out = empty_picks(int(counts.sum()))
        _keep(len(starts), arcs, ranges, key, offsets_of(counts), out, grain=_RANGES_PER_CHUNK)
        return out
