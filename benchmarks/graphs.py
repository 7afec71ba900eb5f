"""The benchmark graphs: simple, with sorted neighbours and ids 0..n-1, so every side gets the same."""

import numpy as np

import graphmill as gm

FILES = {"FLA": "FLA.gr.xz", "web-NotreDame": "web-NotreDame.txt.gz"}
DEFAULT = ["kron:20", "kron:22", "urand:20", *FILES]


def load(name, data):
    if name not in FILES:
        return gm.read(name)
    graph = gm.read(data / "graphs" / FILES[name])
    matrix = graph.to_scipy()
    matrix.setdiag(0)
    matrix.eliminate_zeros()
    matrix.sum_duplicates()
    simple = gm.Graph.from_scipy(matrix.astype(bool), directed=graph.directed)
    simple.degrees("in")  # builds the transpose
    return simple


def pick_sources(graph, count):
    """Seeded random vertices that reach at least 1% of the graph, so that a search is worth timing."""
    candidates = np.random.default_rng(0).permutation(np.flatnonzero(graph.degrees())).tolist()
    far = (vertex for vertex in candidates if 100 * (gm.bfs(graph, vertex) >= 0).sum() >= graph.num_vertices)
    return [next(far) for _ in range(count)]
