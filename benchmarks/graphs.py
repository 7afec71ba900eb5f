"""The benchmark graphs: simple, with sorted neighbours and ids 0..n-1, so every side gets the same."""

import functools

import numpy as np

import graphmill as gm

FILES = {"NY": "NY.gr.xz", "FLA": "FLA.gr.xz", "web-NotreDame": "web-NotreDame.txt.gz"}
DEFAULT = ["kron:20", "kron:22", "urand:20", "FLA", "web-NotreDame"]
# The kernels were tuned on those above. There is no second web graph to report on.
HEADLINE = ["kron:21", "urand:19", "NY", "web-NotreDame"]
WIDE = ["urand:8", "email-Enron.txt.gz", "mdual.graph.gz", "kron:18"]
SMALL = ["kron:18", "NY", "web-NotreDame"]  # igraph's community methods take many minutes on the others


@functools.cache
def load(name, data):
    if name not in FILES:
        return gm.read(name)
    graph = gm.read(data / "graphs" / FILES[name])
    matrix = graph.to_scipy()
    matrix.setdiag(0)
    matrix.eliminate_zeros()
    matrix.sum_duplicates()
    simple = gm.Graph.from_scipy(matrix.astype(bool), directed=graph.directed)
    simple.to_csc()  # builds the transpose
    return simple


def pick_sources(graph, count):
    """Seeded random vertices that reach at least 1% of the graph, so that a search is worth timing."""
    candidates = np.random.default_rng(0).permutation(np.flatnonzero(graph.degrees())).tolist()
    far = (vertex for vertex in candidates if 100 * (gm.bfs(graph, vertex) >= 0).sum() >= graph.num_vertices)
    return [next(far) for _ in range(count)]


def undirected(graph):
    return graph.to_undirected(merge="min") if graph.directed else graph


def with_weights(graph):
    """Seeded whole weights from 1 to 255, as GAP uses."""
    return graph.with_weights(np.random.default_rng(0).integers(1, 256, graph.num_edges))
