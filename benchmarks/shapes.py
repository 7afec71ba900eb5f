"""Plain shapes with about a given number of edges, in each order, direction and weighting."""

import itertools
import math
from typing import NamedTuple

import numpy as np

import graphmill as gm


def _path(edges):
    return np.arange(edges), np.arange(1, edges + 1)


def _star(edges):
    return np.zeros(edges, np.int64), np.arange(1, edges + 1)


def _fan(edges):
    """A hub that is joined to each vertex of a path."""
    return np.hstack([_star(edges // 2), np.add(_path(edges // 2 - 1), 1)])


def _grid(edges):
    return gm.grid(round(math.sqrt(edges / 2))).edges()


def _complete_bipartite(edges):
    side = round(math.sqrt(edges))
    return np.repeat(np.arange(side), side), np.tile(np.arange(side, 2 * side), side)


SHAPES = {"path": _path, "star": _star, "fan": _fan, "grid": _grid, "K(n,n)": _complete_bipartite}
_WEIGHTS = {  # from each edge's span: how far apart the numbers of its ends are, before any shuffling
    "random": lambda spans: np.random.default_rng(0).integers(1, 256, len(spans)),
    "rising": lambda spans: np.arange(1, len(spans) + 1),
    "falling": lambda spans: np.arange(len(spans), 0, -1),
    "heavy-far": lambda spans: 11 * spans - 1,  # so that the long way round is just shorter
    "heavy-near": lambda spans: np.where(spans == 1, len(spans), 1),
}


class Case(NamedTuple):
    shape: str
    shuffled: bool
    directed: bool
    weights: str | None

    def __str__(self):
        words = [self.shape, self.shuffled and "shuffled", self.directed and "directed"]
        return ", ".join(filter(None, [*words, self.weights and f"{self.weights} weights"]))

    def build(self, edges):
        """The graph, with 16 features a vertex; and the ids of the shape's first and last vertices."""
        (sources, targets), random = SHAPES[self.shape](edges), np.random.default_rng(0)
        size, count = int(targets.max()) + 1, len(sources)
        ids, order = (random.permutation(n) if self.shuffled else np.arange(n) for n in (size, count))
        ends, weights = (ids[sources[order]], ids[targets[order]]), None
        if self.weights:
            weights = _WEIGHTS[self.weights](targets - sources)[order]
        graph = gm.Graph.from_edges(*ends, weights, np.arange(size), self.directed)
        return (
            graph.with_columns(vertex={"x": random.random((size, 16), np.float32)}),
            int(ids[0]),
            int(ids[-1]),
        )


CASES = [Case(*one) for one in itertools.product(SHAPES, (False, True), (False, True), (None, *_WEIGHTS))]
