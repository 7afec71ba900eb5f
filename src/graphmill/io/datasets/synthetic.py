"""Generated stand-ins with the sizes of Reddit and LiveJournal. They are not those graphs.

Vertices are ranked by popularity, and given shuffled labels. A vertex with d edges cuts its possible
neighbours into d stretches of equal popularity and draws one from each, so there is no loop and no repeat,
and the number of edges is exact. Every draw depends only on the seed and on its own number.
"""

import re
from typing import NamedTuple

import numpy as np

from ...errors import InputError, in_file
from ...graph.build import EdgeList, require_room, topology_of
from ...graph.csr import make_csr, offsets_of
from ...graph.graph import Graph
from ...graph.grouping import inverse_permutation, take
from ...graph.ids import Ids
from ...graph.record import Record
from ...graph.topology import Topology
from ...runtime.arrays import Array, index_dtype
from ...runtime.checks import one_of, valid_seed
from ...runtime.jit import helper
from ...runtime.memory import require_memory
from ...runtime.parallel import parallel
from ...runtime.phases import progress
from ...runtime.random import permutation, random_bits, stream
from ...runtime.settings import parse_settings


class _Shape(NamedTuple):
    vertices: int
    edges: int
    directed: bool
    features: int
    classes: int


_SHAPES = {
    "reddit": _Shape(232_965, 11_606_919, False, 602, 41),
    "livejournal": _Shape(4_847_571, 68_993_773, True, 1, 1),
}
_SPEC = re.compile("synthetic:([^,]*)(?:,(.*))?", re.IGNORECASE)
_SAME_CLASS = 160  # of 256 edges seek a vertex of their own class
_SIGNAL = 0.1  # how far a class moves its features, beside noise from -1 to 1
_TRAINING, _VALIDATION = 0.66, 0.76  # where the splits end, as in Reddit


@helper
def _fraction(bits: int) -> float:
    return (bits >> 39) / 2.0**24


@parallel
def _draw_neighbors(
    start: int, stop: int, key: int, ranks: Array, offsets: Array, directed: bool, classes: int, out: Array
) -> None:
    for vertex in range(start, stop):
        rank, first = ranks[vertex], offsets[vertex]
        degree = offsets[vertex + 1] - first
        # An undirected edge is drawn by its less popular end, so it cannot be drawn twice.
        choices = len(ranks) - 1 if directed else rank
        last = -1
        for step in range(degree):
            bits = random_bits(key, first + step)
            share = (step + _fraction(bits)) / degree
            other = int(share * share * choices)
            if classes > 1 and (bits & 255) < _SAME_CLASS:
                other += rank % classes - other % classes
            last = min(max(other, last + 1), choices - degree + step)
            out[first + step] = last + (last >= rank)


@parallel
def _draw_features(start: int, stop: int, key: int, labels: Array, centres: Array, out: Array) -> None:
    width = out.shape[1]
    for vertex in range(start, stop):
        centre, row = centres[labels[vertex]], out[vertex]
        for feature in range(width):
            row[feature] = centre[feature] + 2 * _fraction(random_bits(key, vertex * width + feature)) - 1


def _degrees_by_rank(shape: _Shape) -> Array:
    """How many edges each vertex draws: a power law, within what it has to choose from."""
    size = shape.vertices
    room = np.full(size, size - 1) if shape.directed else np.arange(size)
    popularity = (1024 * (np.sqrt(size / np.arange(1, size + 1)) - 0.9)).astype(np.int64)
    degrees = np.zeros(size, np.int64)
    while left := shape.edges - int(degrees.sum()):
        running = np.cumsum(popularity * (degrees < room))
        shares = np.diff((running / running[-1] * left).astype(np.int64), prepend=0)
        degrees = np.minimum(degrees + shares, room)
    return degrees


def _topology(shape: _Shape, ranks: Array, seed: int) -> Topology:
    offsets = offsets_of(take(_degrees_by_rank(shape), ranks))
    neighbors = np.empty(shape.edges, index_dtype(shape.vertices))
    drawing = stream(seed, "edges"), ranks, offsets, shape.directed, shape.classes
    _draw_neighbors(shape.vertices, *drawing, neighbors, grain=1 << 10)
    drawn = make_csr(offsets, take(inverse_permutation(ranks), neighbors, neighbors))
    if shape.directed:
        return topology_of(drawn, True)
    edges = EdgeList(Ids.numbered(shape.vertices, 0), drawn.sources(), drawn.neighbors, directed=False)
    del drawn, neighbors
    return edges.build().topology


def _around(centres: Array, labels: Array, key: int) -> Array:
    out = np.empty((len(labels), centres.shape[1]), np.float32)
    _draw_features(len(labels), key, labels, centres, out, grain=1 + (1 << 18) // centres.shape[1])
    return out


def _columns(shape: _Shape, ranks: Array, seed: int) -> dict[str, Array]:
    labels, origin = ranks.astype(np.int64) % shape.classes, np.zeros((1, shape.features), np.float32)
    if shape.classes == 1:
        return {"x": _around(origin, labels, stream(seed, "features"))}
    centres = _around(origin, np.zeros(shape.classes, np.int64), stream(seed, "classes"))
    share = permutation(shape.vertices, stream(seed, "splits")) / shape.vertices
    return {
        "x": _around(centres * np.float32(_SIGNAL), labels, stream(seed, "features")),
        "y": labels,
        "train_mask": share < _TRAINING,
        "val_mask": (share >= _TRAINING) & (share < _VALIDATION),
        "test_mask": share >= _VALIDATION,
    }


def _stand_in(name: str, *, scale: float = 1.0, seed: int = 0) -> Graph:
    shape, seed = _SHAPES[one_of("stand-in", name, _SHAPES)], valid_seed(seed)
    if not 0 < scale <= 1000:
        raise InputError(f"scale must be above 0 and at most 1000, not {scale}")
    size = max(round(shape.vertices * scale), 2)
    shape = shape._replace(vertices=size, edges=min(round(shape.edges * scale), size * (size - 1) // 2))
    require_room(size, shape.edges)
    require_memory(4 * size * shape.features, f"{size:,} rows of {shape.features:,} features")
    ranks = permutation(size, stream(seed, "labels"))
    progress("edges")
    topology = _topology(shape, ranks, seed)  # first, so that its scratch space is gone before the features
    progress("features")
    record = Record(f"synthetic:{name}", {"scale": scale, "seed": seed})
    return Graph(topology, Ids.numbered(size, 0), None, _columns(shape, ranks, seed), {}, (record,))


def generate(spec: str, seed: int) -> Graph | None:
    """The graph that `synthetic:reddit,scale=0.01` or the like describes; None for any other kind of spec."""
    if not (match := _SPEC.fullmatch(spec)):
        return None
    with in_file(spec):
        settings = {"seed": seed} | parse_settings(match[2], {"scale": 1.0, "seed": 0})
        return _stand_in(match[1].strip().lower(), **settings)
