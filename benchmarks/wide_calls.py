"""The calls of the wide benchmark.

Each function takes an `Input`, and gives each library's call and how to read an answer from its result.
"""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph, linalg

import graphmill as gm
from graphmill.runtime.extras import require

igraph, nk, rx = (require(name, "bench") for name in ("igraph", "networkit", "rustworkx"))
CONTESTS = {}


def contest(most_work=np.inf, tolerance=1e-6):
    """It is left out where vertices times edges exceed `most_work`. Answers may differ by `tolerance`."""

    def add(function):
        CONTESTS[function.__name__] = function, most_work, tolerance
        return function

    return add


def same(result):
    return result


def by_vertex(mapping):
    return [value for _, value in sorted(mapping.items())]


def shares(values):
    values = np.abs(np.ravel(values))
    return values / values.sum()


def distinct(labels):
    return len(np.unique(labels))


def finite_sum(distances):
    distances = np.ravel(distances).astype(np.float64)
    return distances[(distances >= 0) & (distances < 1e300)].sum()


def edge_count(graph):
    return graph.num_edges


def entries(matrix):
    return matrix.nnz


@contest()
def neighbors(given):
    on, vertex = given.undirected, given.source
    graph, matrix, ig, rust, kit = on.graph, on.matrix, on.igraph, on.rustworkx, on.networkit
    return {
        "graphmill": (lambda: graph.neighbors(vertex), sorted),
        "SciPy": (lambda: matrix[[vertex]].indices, sorted),
        "igraph": (lambda: ig.neighbors(vertex), sorted),
        "rustworkx": (lambda: rust.neighbors(vertex), sorted),
        "NetworKit": (lambda: list(kit.iterNeighbors(vertex)), sorted),
    }


def _subgraph(on, vertices):
    listed = vertices.tolist()
    return {
        "graphmill": (lambda: on.graph.subgraph(vertices), edge_count),
        "SciPy": (lambda: on.matrix[vertices][:, vertices], entries),
        "igraph": (lambda: on.igraph.induced_subgraph(listed), igraph.Graph.ecount),
        "rustworkx": (lambda: on.rustworkx.subgraph(listed), rx.PyDiGraph.num_edges),
        "NetworKit": (lambda: nk.graphtools.subgraphFromNodes(on.networkit, listed), nk.Graph.numberOfEdges),
    }


@contest()
def subgraph_of_50(given):
    return _subgraph(given.directed, given.some)


@contest()
def subgraph_of_half(given):
    return _subgraph(given.directed, given.half)


@contest()
def to_undirected(given):
    on = given.directed
    return {
        "graphmill": (on.graph.to_undirected, edge_count),
        "SciPy": (lambda: on.matrix + on.matrix.T, lambda both: both.nnz // 2),
        "igraph": (on.igraph.as_undirected, igraph.Graph.ecount),
    }


@contest()
def from_edges(given):
    size, (sources, targets) = given.directed.size, np.ascontiguousarray(given.shuffled.T)
    ones = np.ones(len(sources), np.bool_)
    return {
        "graphmill": (lambda: gm.Graph.from_edges(sources, targets), edge_count),
        "SciPy": (lambda: sparse.csr_array((ones, (sources, targets)), (size, size)), entries),
        "igraph": (lambda: igraph.Graph(size, given.shuffled, True), igraph.Graph.ecount),
    }


@contest()
def from_scipy(given):
    matrix = given.directed.heavy.matrix
    return {
        "graphmill": (lambda: gm.Graph.from_scipy(matrix), edge_count),
        "SciPy, a copy": (matrix.copy, entries),
    }


@contest()
def to_scipy(given):
    on = given.directed.heavy
    return {"graphmill": (on.graph.to_scipy, entries), "SciPy, a copy": (on.matrix.copy, entries)}


def _reading(path):
    def with_pandas():
        frame = pd.read_csv(path, engine="pyarrow")
        codes, ids = pd.factorize(pd.concat([frame.src, frame.dst]))
        ends = codes[: len(frame)], codes[len(frame) :]
        return sparse.csr_array((np.ones(len(frame), np.bool_), ends), (len(ids), len(ids)))

    return {"graphmill": (lambda: gm.read(path), edge_count), "pandas": (with_pandas, entries)}


@contest()
def read_csv(given):
    return _reading(given.csv_file(text_ids=False))


@contest()
def read_csv_with_text_ids(given):
    return _reading(given.csv_file(text_ids=True))


@contest()
def bfs(given):
    on, source = given.undirected, given.source
    return {
        "graphmill": (lambda: gm.bfs(on.graph, source), lambda depths: (depths >= 0).sum()),
        "SciPy": (lambda: csgraph.breadth_first_order(on.matrix, source)[0], len),
        "igraph": (lambda: on.igraph.bfs(source)[0], len),
        "NetworKit": (
            lambda: nk.distance.BFS(on.networkit, source, storePaths=False).run(),
            lambda run: (np.array(run.getDistances()) < 1e300).sum(),
        ),
    }


@contest()
def k_hop(given):
    on, source = given.undirected, given.source
    return {
        "graphmill": (lambda: gm.k_hop(on.graph, [source], hops=2), lambda depths: (depths >= 0).sum()),
        "igraph": (lambda: on.igraph.neighborhood(source, 2), len),
    }


@contest()
def dfs_order(given):
    on, source = given.undirected, given.source
    return {
        "graphmill": (lambda: gm.dfs_order(on.graph, source), lambda places: (places >= 0).sum()),
        "SciPy": (lambda: csgraph.depth_first_order(on.matrix, source, return_predecessors=False), len),
    }


@contest()
def sssp(given):
    on, source = given.undirected.heavy, given.source
    return {
        "graphmill": (lambda: gm.sssp(on.graph, source), finite_sum),
        "SciPy": (lambda: csgraph.dijkstra(on.matrix, indices=source), finite_sum),
        "igraph": (lambda: on.igraph.distances(source, weights="weight"), finite_sum),
        "NetworKit": (
            lambda: nk.distance.Dijkstra(on.networkit, source, storePaths=False).run(),
            lambda run: finite_sum(run.getDistances()),
        ),
    }


@contest()
def exact_diameter(given):
    labels = gm.components(given.undirected.graph)
    largest = given.undirected.graph.subgraph(np.flatnonzero(labels == np.bincount(labels).argmax()))
    on = type(given.undirected)(gm.Graph.from_scipy(largest.to_scipy().astype(bool), directed=False))
    return {
        "graphmill": (lambda: gm.diameter(on.graph, sweeps=None).lower, same),
        "NetworKit": (
            lambda: nk.distance.Diameter(on.networkit, nk.distance.DiameterAlgo.EXACT).run().getDiameter()[0],
            same,
        ),
    }


@contest(tolerance=1e-4)
def pagerank(given):
    on = given.directed
    sinks = nk.centrality.SinkHandling.DistributeSinks

    def with_networkit():
        run = nk.centrality.PageRank(on.networkit, 0.85, 1e-6, distributeSinks=sinks)
        run.norm = nk.centrality.Norm.L1_NORM
        return run.run()

    return {
        "graphmill": (lambda: gm.pagerank(on.graph), same),
        "igraph": (on.igraph.pagerank, same),
        "NetworKit": (with_networkit, lambda run: shares(run.scores())),
    }


@contest(tolerance=1e-4)
def personalized_pagerank(given):
    on, source = given.undirected, given.source
    return {
        "graphmill": (lambda: gm.personalized_pagerank(on.graph, [source]), same),
        "igraph": (lambda: on.igraph.personalized_pagerank(reset_vertices=source), same),
    }


@contest(tolerance=1e-3)
def hits(given):
    on = given.directed
    return {
        "graphmill": (lambda: gm.hits(on.graph)[0], shares),
        "SciPy": (lambda: linalg.svds(on.matrix, 1, tol=1e-8, rng=0)[0], shares),
    }


@contest(tolerance=1e-3)
def eigenvector(given):
    on = given.undirected
    return {
        "graphmill": (lambda: gm.eigenvector(on.graph), shares),
        "SciPy": (lambda: linalg.eigsh(on.matrix, 1, which="LA", tol=1e-8)[1], shares),
    }


@contest(tolerance=1e-4)
def katz(given):
    on = given.directed
    alpha = 0.5 / max(on.graph.degrees().max(), on.graph.degrees("in").max())
    system = (sparse.eye_array(on.size) - alpha * on.matrix.T).tocsr()
    return {
        "graphmill": (lambda: gm.katz(on.graph, alpha=alpha), shares),
        "SciPy": (lambda: linalg.bicgstab(system, np.ones(on.size), rtol=1e-9)[0], shares),
    }


@contest(most_work=5e9)
def closeness(given):
    on = given.undirected
    return {
        "graphmill": (lambda: gm.closeness(on.graph), same),
        "rustworkx": (lambda: rx.closeness_centrality(on.rustworkx), by_vertex),
        "NetworKit": (
            lambda: (
                nk.centrality.Closeness(on.networkit, True, nk.centrality.ClosenessVariant.GENERALIZED)
                .run()
                .scores()
            ),
            same,
        ),
    }


@contest(most_work=1e9)
def betweenness(given):
    on = given.undirected
    return {
        "graphmill": (lambda: gm.betweenness(on.graph), shares),
        "igraph": (on.igraph.betweenness, shares),
        "rustworkx": (
            lambda: rx.betweenness_centrality(on.rustworkx),
            lambda found: shares(by_vertex(found)),
        ),
        "NetworKit": (lambda: nk.centrality.Betweenness(on.networkit).run().scores(), shares),
    }


@contest()
def components(given):
    on = given.undirected
    return {
        "graphmill": (lambda: gm.components(on.graph), distinct),
        "SciPy": (lambda: csgraph.connected_components(on.matrix, connection="strong")[0], same),
        "igraph": (on.igraph.connected_components, len),
        "NetworKit": (
            lambda: nk.components.ConnectedComponents(on.networkit).run().numberOfComponents(),
            same,
        ),
    }


@contest()
def strong_components(given):
    on = given.directed
    return {
        "graphmill": (lambda: gm.strong_components(on.graph), distinct),
        "SciPy": (lambda: csgraph.connected_components(on.matrix, connection="strong")[0], same),
        "igraph": (on.igraph.connected_components, len),
        "NetworKit": (
            lambda: nk.components.StronglyConnectedComponents(on.networkit).run().numberOfComponents(),
            same,
        ),
    }


@contest(tolerance=0.05)
def louvain(given):
    on = given.undirected

    def score(labels):
        return 1 + gm.modularity(on.graph, labels)  # so that the tolerance is nearly one of modularity itself

    return {
        "graphmill": (lambda: gm.louvain(on.graph), score),
        "NetworKit": (
            lambda: nk.community.PLM(on.networkit).run(),
            lambda run: score(run.getPartition().getVector()),
        ),
    }


@contest()
def clustering(given):
    on = given.undirected
    return {
        "graphmill": (lambda: gm.clustering(on.graph), same),
        "igraph": (lambda: on.igraph.transitivity_local_undirected(mode="zero"), same),
        "NetworKit": (
            lambda: nk.centrality.LocalClusteringCoefficient(on.networkit, True).run().scores(),
            same,
        ),
    }


@contest()
def core_numbers(given):
    on = given.undirected
    return {
        "graphmill": (lambda: gm.core_numbers(on.graph), same),
        "igraph": (on.igraph.coreness, same),
        "NetworKit": (lambda: nk.centrality.CoreDecomposition(on.networkit).run().scores(), same),
    }


@contest()
def coloring(given):
    on = given.undirected

    def clashes(colors):
        return np.count_nonzero(np.equal(*np.asarray(colors)[on.edges.T]))

    return {
        "graphmill": (lambda: gm.coloring(on.graph), clashes),
        "igraph": (on.igraph.vertex_coloring_greedy, clashes),
        "rustworkx": (lambda: rx.graph_greedy_color(on.rustworkx), lambda found: clashes(by_vertex(found))),
    }


@contest()
def spanning_forest(given):
    on = given.undirected.heavy
    upper, weights = sparse.triu(on.matrix, format="csr"), on.graph.weights
    return {
        "graphmill": (lambda: gm.spanning_forest(on.graph), lambda chosen: weights[chosen].sum()),
        "SciPy": (lambda: csgraph.minimum_spanning_tree(upper), lambda forest: forest.sum()),
        "igraph": (lambda: on.igraph.spanning_tree("weight", False), lambda chosen: weights[chosen].sum()),
    }


@contest()
def max_flow(given):
    on, ends = given.undirected.heavy, (given.source, given.sink)
    capacities = on.matrix.astype(np.int32)
    return {
        "graphmill": (lambda: gm.max_flow(on.graph, *ends).value, same),
        "SciPy": (lambda: csgraph.maximum_flow(capacities, *ends).flow_value, same),
        "igraph": (lambda: on.igraph.maxflow_value(*ends, "weight"), same),
    }


@contest()
def bipartite_matching(given):
    matrix, size = given.directed.matrix, given.directed.size
    sources, targets = given.directed.edges.T
    graph = gm.Graph.from_coo(sources, targets + size, num_vertices=2 * size, directed=False)
    left = np.arange(size)
    return {
        "graphmill": (lambda: gm.bipartite_matching(graph, left=left), np.count_nonzero),
        "SciPy": (lambda: csgraph.maximum_bipartite_matching(matrix), lambda mates: (mates >= 0).sum()),
    }


@contest()
def spmv(given):
    on = given.directed.heavy
    vector = np.random.default_rng(0).random(on.size)
    return {
        "graphmill": (lambda: gm.spmv(on.graph, vector), same),
        "SciPy": (lambda: on.matrix @ vector, same),
    }
