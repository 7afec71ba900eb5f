"""Generated graphs: Graph500's Kronecker, uniform random, and the square grid.

All are undirected and simple, on the ids 0..n-1. Edge i depends only on the seed and on i, so a graph
is the same at any thread count. Kronecker: Chakrabarti, Zhan and Faloutsos, "R-MAT: A Recursive Model
for Graph Mining", SDM 2004, with Graph500's probabilities.
"""

import re
from typing import Any

import numpy as np

from ..errors import InputError, in_file
from ..graph.build import require_room, topology_of
from ..graph.csr import Csr, make_csr, offsets_of, transpose
from ..graph.derive import without_repeats
from ..graph.graph import Graph
from ..graph.grouping import Grouping, take
from ..graph.ids import Ids
from ..graph.record import Record
from ..runtime.arrays import Array, index_dtype
from ..runtime.checks import valid_seed, whole_number
from ..runtime.parallel import parallel
from ..runtime.random import permutation, random_bits, stream
from ..runtime.settings import parse_settings

# Where a 32-bit draw passes from one quadrant to the next: 0.57, 0.19, 0.19 and 0.05.
_KRONECKER = tuple(int(share * 2**32) for share in (0.57, 0.76, 0.95))
_MAX_WEIGHT = 255


@parallel
def _draw_kronecker(start: int, stop: int, key: int, scale: int, sources: Array, targets: Array) -> None:
    sources[start:stop] = 0
    targets[start:stop] = 0
    for level in range(scale):  # the outer loop, so that the inner one is vectorised
        for edge in range(start, stop):
            draw = random_bits(key, edge * 64 + level) & 0xFFFFFFFF
            second, third, fourth = draw >= _KRONECKER[0], draw >= _KRONECKER[1], draw >= _KRONECKER[2]
            sources[edge] = 2 * sources[edge] + third
            targets[edge] = 2 * targets[edge] + (second ^ third ^ fourth)


@parallel
def _draw_below(start: int, stop: int, key: int, limit: int, out: Array) -> None:
    for item in range(start, stop):
        out[item] = random_bits(key, item) % limit


def _graph(name: str, listing: Csr, settings: dict[str, Any], counts: dict[str, int]) -> Graph:
    weights = None
    if settings["weights"]:
        weights = np.empty(len(listing.neighbors))
        _draw_below(len(weights), stream(settings["seed"], "weights"), _MAX_WEIGHT, weights)
        weights += 1
    record = Record(name, settings, counts=counts)
    return Graph(topology_of(listing, False), Ids.numbered(listing.num_rows, 0), weights, {}, {}, (record,))


def _random_graph(name: str, scale: int, edge_factor: int, weights: bool, seed: int) -> Graph:
    scale, seed = whole_number("scale", scale, 0, 60), valid_seed(seed)
    edge_factor = whole_number("edge_factor", edge_factor, 0, 2**31)
    size, drawn = 1 << scale, edge_factor << scale
    require_room(size, drawn)
    sources, targets = np.empty(drawn, index_dtype(size)), np.empty(drawn, index_dtype(size))
    if name == "kron":
        _draw_kronecker(drawn, stream(seed, "edges"), scale, sources, targets, grain=1 << 11)
        labels = permutation(size, stream(seed, "labels"))
        sources, targets = take(labels, sources, sources), take(labels, targets, targets)
    else:
        _draw_below(drawn, stream(seed, "sources"), size, sources)
        _draw_below(drawn, stream(seed, "targets"), size, targets)
    proper = sources != targets
    low, high = np.minimum(sources, targets)[proper], np.maximum(sources, targets)[proper]
    del sources, targets, proper
    loops = drawn - len(low)
    by_high = Grouping(high, size, consume=True)
    lower = without_repeats(make_csr(by_high.offsets, by_high.arrange(low)))[0]
    del low, high, by_high
    counts = {"dropped_loops": loops, "merged_edges": drawn - loops - len(lower.neighbors)}
    settings = {"scale": scale, "edge_factor": edge_factor, "weights": bool(weights), "seed": seed}
    return _graph(name, transpose(lower), settings, counts)


def kronecker(scale: int, *, edge_factor: int = 16, weights: bool = False, seed: int = 0) -> Graph:
    """Generate Graph500's Kronecker graph, which has skewed degrees and shuffled ids.

    Args:
        scale: The graph has `2**scale` vertices, with the ids 0, 1, 2 and so on.
        edge_factor: How many edges are drawn for each vertex. Loops and repeats are dropped, and are
            counted in `history`.
        weights: Give each edge a random whole weight from 1 to 255.
        seed: The same seed gives the same graph, on any number of threads.

    Returns:
        An undirected graph.

    Example:
        >>> gm.kronecker(10).num_vertices
        1024
    """
    return _random_graph("kron", scale, edge_factor, weights, seed)


def uniform_random(scale: int, *, edge_factor: int = 16, weights: bool = False, seed: int = 0) -> Graph:
    """Generate a graph in which every pair of vertices is as likely to be an edge as any other.

    Args:
        scale: The graph has `2**scale` vertices, with the ids 0, 1, 2 and so on.
        edge_factor: How many edges are drawn for each vertex. Loops and repeats are dropped, and are
            counted in `history`.
        weights: Give each edge a random whole weight from 1 to 255.
        seed: The same seed gives the same graph, on any number of threads.

    Returns:
        An undirected graph.

    Example:
        >>> gm.uniform_random(10).num_vertices
        1024
    """
    return _random_graph("urand", scale, edge_factor, weights, seed)


def grid(side: int, *, weights: bool = False, seed: int = 0) -> Graph:
    """Generate a square grid, in which each vertex is joined to its neighbours in its row and column.

    Args:
        side: The grid has `side` by `side` vertices, numbered row by row from 0.
        weights: Give each edge a random whole weight from 1 to 255.
        seed: The seed of the weights.

    Returns:
        An undirected graph.

    Example:
        >>> sorted(gm.grid(3).neighbors(4).tolist())
        [1, 3, 5, 7]
    """
    side, seed = whole_number("side", side, 0, 2**31), valid_seed(seed)
    require_room(side * side, 2 * side * side)
    vertices = np.arange(side * side, dtype=index_dtype(side * side + side))
    exists = np.stack([vertices % max(side, 1) < side - 1, vertices < side * (side - 1)], axis=1)
    neighbors = np.stack([vertices + 1, vertices + side], axis=1)[exists]
    listing = make_csr(offsets_of(exists.sum(axis=1)), neighbors.astype(index_dtype(side * side)))
    return _graph("grid", listing, {"side": side, "weights": bool(weights), "seed": seed}, {})


_GENERATORS: dict[str, Any] = {"kron": kronecker, "urand": uniform_random, "grid": grid}
_SPEC = re.compile(f"({'|'.join(_GENERATORS)}):([^,]*)(?:,(.*))?", re.IGNORECASE)


def generate(spec: str, seed: int) -> Graph | None:
    """The graph that `kron:20,weights=true` or the like describes; None if `spec` names no generator."""
    match = _SPEC.fullmatch(spec)
    if not match:
        return None
    generator = _GENERATORS[match[1].lower()]
    if not re.fullmatch("[0-9]{1,18}", match[2]):
        raise InputError(f"{spec}: the size must be a whole number, as in {match[1]}:20")
    with in_file(spec):
        return generator(int(match[2]), **{"seed": seed} | parse_settings(match[3], generator.__kwdefaults__))
