"""FastGAT's sparsifier: sampling by effective resistance.

Result: the edges hit by q draws with replacement, where edge e has a chance p in proportion to its weight w
times its resistance. Each hit adds w / (q p) to its new weight, so the expected Laplacian is the input's.
Resistances ignore direction. Loops are no part of a Laplacian, and stay as they are.

Paper: Srinivasa, Xiao, Glass, Romberg and Sun, "Fast Graph Attention Networks Using Effective Resistance
Based Graph Sparsification", 2020.
"""

import math
from dataclasses import dataclass

import numpy as np

from ...errors import InputError
from ...graph.graph import Graph
from ...graph.streamed import require_whole
from ...runtime.arrays import Array
from ...runtime.checks import whole_number
from ...runtime.phases import progress
from ...runtime.random import stream
from ..checks import check_number
from ..traits import Cost
from .common.base import Sparsification, uniforms
from .common.resistance import leverages
from .common.thinning import Thinned

_MOST_SAMPLES, _SAMPLES_AT_ONCE = 2**34, 1 << 22
_WIDEST_RANGE = 1e15  # beyond it, a light edge vanishes in a sum with a heavy one


def _hits(chances: Array, samples: int, key: int) -> Array:
    ends, hits = np.cumsum(chances), np.zeros(len(chances), np.int64)
    for first in range(0, samples, _SAMPLES_AT_ONCE):
        progress(f"draw {first:,} of {samples:,}")
        points = np.sort(uniforms(min(_SAMPLES_AT_ONCE, samples - first), key, first)) * ends[-1]
        hits += np.diff(np.searchsorted(points, ends, "right"), prepend=0)
    return hits


@dataclass(frozen=True, kw_only=True)
class FastGat(Sparsification):
    """Sample edges by effective resistance, and reweight them to keep the Laplacian on average.

    It makes `samples` draws, by default 0.16 n ln(n) / epsilon^2. That default is the paper's, and is too few
    to guarantee the spectrum. A bridge is likeliest to stay. Each resistance is estimated within about sqrt(2
    / projections), from as many Laplacian solves as `projections`.

    The result is weighted even if the input was not, and a GCN reads the weights only with `use_weights`.
    Weights are conductances: they must be finite, not negative, and within a factor of 10^15 of each other.
    Edges of weight 0 are dropped.
    """

    method = "fastgat"
    cost = Cost(vertex=5000, arc=3000, fixed=1e8, doubt=8)
    epsilon: float = 0.5
    samples: int = 0
    projections: int = 64
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("epsilon", self.epsilon)
        if self.epsilon == 0:
            raise InputError("epsilon must be above 0, or there would be no end of draws")
        whole_number("samples", self.samples, 0, _MOST_SAMPLES)
        whole_number("projections", self.projections, 1, 2**20)

    def _samples(self, vertices: int) -> int:
        samples = self.samples or 0.16 * vertices * math.log(vertices) / self.epsilon / self.epsilon
        if samples > _MOST_SAMPLES:
            raise InputError(f"epsilon={self.epsilon} would take {samples:.3g} draws on this graph; raise it")
        return math.ceil(samples)

    def _own_seed(self, graph: Graph) -> int:
        """A step that repeated an earlier one's numbers would favour the edges that they had hit."""
        earlier = graph.attachments.resistance_draws
        return stream(self.seed, f"fastgat after {earlier}") if earlier else self.seed

    def _checked_weights(self, graph: Graph, is_loop: Array) -> Array:
        weights = np.ones(graph.num_edges) if graph.weights is None else graph.weights.copy()
        if (is_bad := ~is_loop & ((weights < 0) | np.isinf(weights))).any():
            source, target = (ends[is_bad][:1].tolist()[0] for ends in graph.edges())
            raise InputError(
                f"{self.name} takes weights as conductances, which are finite and not negative, but the edge "
                f"from {source!r} to {target!r} weighs {weights[is_bad][0]:g}"
            )
        positive = weights[~is_loop & (weights > 0)]
        if len(positive) and positive.max() / _WIDEST_RANGE > positive.min():
            raise InputError(
                f"{self.name} cannot solve with weights from {positive.min():g} to {positive.max():g}: "
                f"they may differ by a factor of at most {_WIDEST_RANGE:g}"
            )
        return weights

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        require_whole(graph)
        (sources, targets), vertices = graph.topology.edge_positions(), graph.num_vertices
        stays = sources == targets
        weights = self._checked_weights(graph, stays)
        if len(edges := np.flatnonzero(~stays & (weights > 0))):
            samples, circuit = self._samples(vertices), (sources[edges], targets[edges], weights[edges])
            seed = self._own_seed(graph)
            found = leverages(vertices, *circuit, self.projections, seed)
            # No leverage is above 1; and every edge needs some chance, or the mean would lack it.
            chances = np.clip(found, found.mean() * 1e-9 or 1, 1)
            hits = _hits(chances, samples, stream(seed, "fastgat"))
            with np.errstate(over="ignore"):
                weights[edges] *= hits * (chances.sum() / samples / chances)
            if np.isinf(weights[edges]).any():
                raise InputError(f"{self.name} would make weights too large for a float64; scale them down")
            stays[edges] = hits > 0
        thinned = Thinned(graph.with_parts(weights=weights), stays)
        draws = graph.attachments.resistance_draws + 1
        return thinned.graph.with_attachments(is_sparsified=True, resistance_draws=draws), thinned.counts
