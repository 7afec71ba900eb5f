"""The statistics behind the estimates. Each is worked out on first use, from a fixed sample of the graph."""

from functools import cached_property

import numpy as np

from ...graph.graph import Graph
from ...runtime.arrays import Array

_SAMPLE = 2048
_NEAR = 4096  # vertices either way; their values stay in a core's own cache
_BESIDE = 8  # in about the same cache line
_SEEDS, _HOPS, _FANOUT = 48, 3, 12
_GOLDEN = 0.6180339887498949


def _spread(count: int, size: int) -> Array:
    """Evenly over 0..size-1, and in step with no period of the graph."""
    return np.sort((np.arange(count) * _GOLDEN % 1 * size).astype(np.int64)) if size else np.empty(0, int)


def _mean(values: Array) -> float:
    return float(values.mean()) if len(values) else 0.0


class Facts:
    def __init__(self, graph: Graph) -> None:
        self.vertices, self.arcs, self.directed = graph.num_vertices, graph.num_arcs, graph.directed
        self.mean_degree = self.arcs / max(self.vertices, 1)
        self._offsets, self._neighbors = graph._topology.outgoing

    def _degrees(self, vertices: Array) -> Array:
        return self._offsets[vertices + 1] - self._offsets[vertices]

    @cached_property
    def _ends(self) -> tuple[Array, Array]:
        arcs = _spread(_SAMPLE, self.arcs)
        return np.searchsorted(self._offsets, arcs, "right") - 1, self._neighbors[arcs].astype(np.int64)

    @cached_property
    def scatter(self) -> float:
        """The share of arcs whose target is far from their source, and not beside the last arc's target."""
        sources, targets = self._ends
        previous = self._neighbors[_spread(_SAMPLE, self.arcs) - 1]
        return _mean((np.abs(sources - targets) > _NEAR) & (np.abs(targets - previous) > _BESIDE))

    @cached_property
    def skew(self) -> float:
        """The share of arcs that leave a vertex of more than four times the mean degree."""
        return _mean(self._degrees(self._ends[0]) > 4 * self.mean_degree)

    @cached_property
    def unevenness(self) -> float:
        """How often a row's length differs from the next one's. Each time, a loop's end is mispredicted."""
        rows = _spread(_SAMPLE, max(self.vertices - 1, 0))
        return _mean(self._degrees(rows) != self._degrees(rows + 1))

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
            if len(frontier) > _SAMPLE:
                break
        return 1 - (len(seen) - len(seeds)) / steps if steps else 0.0

    @cached_property
    def pairs(self) -> float:
        """Pairs of vertices with a common neighbour that is no great hub: the work of comparing rows."""
        degrees = self._degrees(self._ends[0])
        return self.arcs * _mean(degrees * (degrees <= max(self.vertices**0.5, 512)))

    def as_dict(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in ("scatter", "skew", "unevenness", "closure")}
