"""The statistics behind the estimates. Each is worked out on first use, from a fixed sample of the graph."""

from functools import cached_property

import numpy as np

from ...graph.graph import Graph
from ...runtime.arrays import Array

FULL_SAMPLE = 2048
_NEAR = 4096  # vertices either way; their values stay in a core's own cache
_BESIDE = 8  # in about the same cache line
_SEEDS, _HOPS, _FANOUT = 48, 3, 12
_SHORT_ROW = 16
_FRACTIONS = np.arange(FULL_SAMPLE) * 0.6180339887498949 % 1  # by the golden ratio


def _spread(count: int, size: int) -> Array:
    """Evenly over 0..size-1, and in step with no period of the graph."""
    return np.sort((_FRACTIONS[:count] * size).astype(np.int64)) if size else np.empty(0, int)


def _mean(values: Array) -> float:
    return float(values.sum()) / len(values) if len(values) else 0.0


class Facts:
    def __init__(self, graph: Graph, sample: int = FULL_SAMPLE) -> None:
        self.vertices, self.arcs, self.directed = graph.num_vertices, graph.num_arcs, graph.directed
        self.mean_degree = self.arcs / max(self.vertices, 1)
        self._offsets, self._neighbors = graph.topology.outgoing
        self._sample = sample

    def _degrees(self, vertices: Array) -> Array:
        return self._offsets[vertices + 1] - self._offsets[vertices]

    @cached_property
    def _chosen_arcs(self) -> Array:
        return _spread(self._sample, self.arcs)

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        arcs = self._chosen_arcs
        return np.searchsorted(self._offsets, arcs, "right") - 1, self._neighbors[arcs].astype(np.int64)

    @cached_property
    def scatter(self) -> float:
        """The share of arcs whose target is far from their source, and not beside the last arc's target."""
        sources, targets = self._ends
        previous = self._neighbors[self._chosen_arcs - 1]
        return _mean((np.abs(sources - targets) > _NEAR) & (np.abs(targets - previous) > _BESIDE))

    @cached_property
    def skew(self) -> float:
        """The share of arcs that leave a vertex of more than four times the mean degree."""
        return _mean(self._degrees(self._ends[0]) > 4 * self.mean_degree)

    @cached_property
    def unevenness(self) -> float:
        """How often a row's length differs from the next one's. Each time, a loop's end is mispredicted."""
        rows = _spread(self._sample, max(self.vertices - 1, 0))
        return _mean(self._degrees(rows) != self._degrees(rows + 1))

    @cached_property
    def symmetry(self) -> float:
        """The share of arcs into short rows that have a reverse: how far rows in are as long as rows out."""
        if not self.directed:
            return 1.0
        sources, targets = self._ends
        degrees = self._degrees(targets)
        if not len(short := np.flatnonzero(degrees <= _SHORT_ROW)):
            return 1.0
        owners, places = np.nonzero(np.arange(_SHORT_ROW) < degrees[short, None])
        arcs = short[owners]
        has_reverse = np.zeros(len(short), bool)
        has_reverse[owners[self._neighbors[self._offsets[targets[arcs]] + places] == sources[arcs]]] = True
        return _mean(has_reverse)

    @cached_property
    def closure(self) -> float:
        """The share of the steps in short searches that close a cycle: near 0 if no order can be local."""
        size, sources = self.vertices, self._ends[0]
        seeds = sources[_spread(_SEEDS, len(sources))]
        seen = frontier = np.arange(len(seeds)) * size + seeds  # a search's number, and a vertex
        parents, steps = np.full(len(seeds), -1), 0
        for _ in range(_HOPS):
            rows = frontier % max(size, 1)
            owners, places = np.nonzero(np.arange(_FANOUT) < self._degrees(rows)[:, None])
            reached = (frontier - rows)[owners] + self._neighbors[self._offsets[rows[owners]] + places]
            onward = reached != parents[owners]
            steps += int(onward.sum())
            distinct, first = np.unique(reached[onward], return_index=True)
            is_new = ~np.isin(distinct, seen, assume_unique=True, kind="sort")
            parents, frontier = frontier[owners[onward][first[is_new]]], distinct[is_new]
            seen = np.concatenate([seen, frontier])
            if len(frontier) > FULL_SAMPLE:
                break
        return 1 - (len(seen) - len(seeds)) / steps if steps else 0.0

    @cached_property
    def pairs(self) -> float:
        """Pairs of vertices with a common neighbour that is no great hub: the work of comparing rows."""
        degrees = self._degrees(self._ends[0])
        return self.arcs * _mean(degrees * (degrees <= max(self.vertices**0.5, 512)))

    def as_dict(self) -> dict[str, float]:
        names = "scatter", "skew", "unevenness", "symmetry", "closure"
        return {name: getattr(self, name) for name in names}
