"""PinSAGE's importance neighbourhoods.

Result: for each vertex, the T vertices that short random walks from it visit most, weighted by their share of
those visits. They need not be adjacent to it, and may include itself. Method: R walks, each ending with
probability p after a step. O(R * length) for each target, and a sort.

Paper: Ying et al., "Graph Convolutional Neural Networks for Web-Scale Recommender Systems", KDD 2018.
"""

import dataclasses
from typing import Any, Self

import numpy as np

from ...errors import InputError
from ...graph.graph import Graph
from ...runtime.arrays import Array
from ...runtime.memory import require_memory
from .common.base import Sampling
from .common.drawing import ALL, BYTES_PER_EDGE, Picks, subkey, uniforms
from .common.fanouts import counts_text, fit_to_layers, parse_counts
from .common.nodewise import NodeWise
from .common.walking import reverse_of, step


@dataclasses.dataclass(frozen=True, kw_only=True)
class PinSage(Sampling):
    """The vertices that short random walks visit most.

    Each vertex starts `walks` walks of at most `length` steps, and after each step a walk ends with the
    probability `stop`. With `bipartite`, a step crosses two edges in either direction, and so stays on the
    seed's side.

    A batch's edges need not be the graph's, so its `edges` is None and every degree is 1. It cannot serve a
    model that uses edge weights.
    """

    method = "pinsage"
    fanouts: Any = "3/3"
    walks: int = 10
    length: int = 2
    stop: float = 0.5
    bipartite: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self._set("fanouts", counts_text(parse_counts("fanouts", self.fanouts)))
        self._whole("walks", 1)
        self._whole("length", 1)
        self._fraction("stop")
        self._truth("bipartite")

    def check_model(self, reduce: str, uses_weights: bool) -> None:
        if uses_weights:
            raise InputError(
                f"{self.name} links vertices that may share no edge, so there are no edge weights to use; "
                "leave out either it or use_weights"
            )

    def for_layers(self, count: int) -> Self:
        return dataclasses.replace(
            self, fanouts=fit_to_layers(self, "fanouts", self.fanouts.count("/") + 1, count)
        )

    def sampler(self, graph: Graph) -> "PinSageSampler":
        return PinSageSampler(graph, self)


class PinSageSampler(NodeWise[PinSage]):
    def _prepare(self) -> None:
        super()._prepare()
        self._fanouts = parse_counts("fanouts", self.step.fanouts)
        self._outgoing = reverse_of(self.graph) if self.step.bipartite else None
        self.hops = len(self._fanouts)

    def _visits(self, frontier: Array, key: int) -> Array:
        """For each visit, the index of the walk's start times n, plus the vertex visited."""
        walks, visits = len(frontier) * self.step.walks, []
        require_memory(walks * BYTES_PER_EDGE, f"{walks:,} walks")
        owners = np.repeat(np.arange(len(frontier)), self.step.walks)
        at = frontier[owners]
        for taken in range(self.step.length):
            for half in range(1 + self.step.bipartite):
                at, moved = step(self.arcs, at, subkey(key, (taken, half)), self._outgoing)
                at, owners = at[moved], owners[moved]
            visits.append(owners * self.graph.num_vertices + at)
            going = uniforms(subkey(key, taken), len(at)) >= self.step.stop
            at, owners = at[going], owners[going]
            if not len(at):
                break
        return np.concatenate(visits)

    def _neighbors(self, frontier: Array, hop: int, key: int) -> Picks:
        pairs, counts = np.unique(self._visits(frontier, key), return_counts=True)
        owners, vertices = np.divmod(pairs, max(self.graph.num_vertices, 1))
        order = np.lexsort((-counts, owners))  # ties go to the lower position
        if self._fanouts[hop] != ALL:
            order = order[np.arange(len(owners)) - np.searchsorted(owners, owners) < self._fanouts[hop]]
        owners, counts = owners[order], counts[order]
        shares = (counts / np.bincount(owners, counts)[owners]).astype(np.float32)
        return Picks(vertices[order], owners, np.full(len(order), -1), shares)

    def _fields(self, rows: int) -> dict[str, Any]:
        return {"edges": None, "degrees": np.ones(rows, np.int64), "loops": np.zeros(rows, np.int64)}
