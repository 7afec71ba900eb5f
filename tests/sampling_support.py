"""Graphs and dense references for the samplers' tests."""

import numpy as np

import graphmill as gm

METHODS = [step.method for step in gm.methods() if step.family == "sample"]


def random_graph(size, edges, *, directed=True, seed=0):
    """Skewed, with loops, parallel edges and an isolated vertex. Its ids are its positions."""
    random = np.random.default_rng(seed)
    src, dst = (((size - 1) * random.random(edges) ** 1.5).astype(int) for _ in range(2))
    return gm.Graph.from_edges(src, dst, ids=np.arange(size), directed=directed)


def star(leaves, directed=True):
    return gm.Graph.from_edges(np.arange(1, leaves + 1), np.zeros(leaves, int), directed=directed)


def shop(seed=0):
    random = np.random.default_rng(seed)
    sizes = {"user": 30, "item": 200, "tag": 8}
    counts = {
        ("item", "bought", "user"): 400,
        ("user", "follows", "user"): 90,
        ("user", "buys", "item"): 400,
        ("tag", "marks", "item"): 900,
    }
    return gm.HeteroGraph.from_types(
        {name: np.arange(size) for name, size in sizes.items()},
        {key: tuple(random.integers(sizes[end], size=n) for end in key[::2]) for key, n in counts.items()},
    )


def arcs(graph):
    """(source, target, edge) for every arc, between positions."""
    ends = zip(*(graph.positions(ids).tolist() for ids in graph.edges()), strict=True)
    listed = {(u, v, edge) for edge, (u, v) in enumerate(ends)}
    return listed if graph.directed else listed | {(v, u, edge) for u, v, edge in listed}


def arcs_in(batch, layer=None):
    part = batch if layer is None else layer
    columns = batch.positions[part.sources], batch.positions[part.targets], part.edges
    return list(zip(*(column.tolist() for column in columns), strict=True))


def matrix(graph, aggregation):
    """Row v has the entries of the edges into v."""
    counts = np.zeros((graph.num_vertices,) * 2)
    for source, target, _ in arcs(graph):
        counts[target, source] += 1
    if aggregation == "gcn":
        np.fill_diagonal(counts, 1)
        return counts / np.sqrt(np.outer(counts.sum(1), counts.sum(1)))
    return counts / np.maximum(counts.sum(1, keepdims=True), 1) if aggregation == "mean" else counts


def aggregate(layer, x):
    """`x` has a number for each of the batch's rows."""
    return np.bincount(layer.targets, layer.weights * x[layer.sources], layer.num_targets)


def contents(batch):
    arrays = batch.positions, batch.sources, batch.targets, batch.edges, batch.weights, batch.loss_weights
    return batch.vertex_counts, batch.edge_counts, *(None if one is None else one.tolist() for one in arrays)


def fits(counts, expected):
    """Whether a chi-square test accepts that the counts come in these proportions."""
    from scipy.stats import chisquare

    counts, expected = np.asarray(counts, float), np.asarray(expected, float)
    possible = expected > 0
    scaled = expected[possible] * counts[possible].sum() / expected.sum()
    return not counts[~possible].any() and chisquare(counts[possible], scaled).pvalue > 1e-3
