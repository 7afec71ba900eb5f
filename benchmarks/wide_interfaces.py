"""The wide benchmark's ways in and out: conversions, the NetworkX backend and whole commands."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse import csgraph

import graphmill as gm

from .wide_calls import by_vertex, contest, edge_count, entries, igraph, nk, rx, same, shares

_FOR_NETWORKX = 2e11  # vertices times edges, above which making its graph takes too long
_BACKEND = {"backend": "graphmill"}


@contest()
def degrees(given):
    on = given.directed
    return {
        "graphmill": (on.graph.degrees, same),
        "SciPy": (lambda: np.diff(on.matrix.indptr), same),
        "igraph": (on.igraph.outdegree, same),
    }


@contest()
def edges(given):
    on = given.directed
    return {"graphmill": (on.graph.edges, np.sum), "SciPy": (lambda: on.matrix.tocoo().coords, np.sum)}


@contest()
def from_pandas(given):
    frame = pd.DataFrame(given.shuffled * 1_000_003, columns=["src", "dst"])

    def with_pandas():
        codes, ids = pd.factorize(pd.concat([frame.src, frame.dst]))
        return sparse.csr_array((np.ones(len(frame), np.bool_), codes.reshape(2, -1)), (len(ids), len(ids)))

    return {"graphmill": (lambda: gm.Graph.from_pandas(frame), edge_count), "pandas": (with_pandas, entries)}


@contest()
def write_csv(given):
    on = given.directed
    frame, path = pd.DataFrame(on.edges, columns=["src", "dst"]), given.scratch / "written.csv"

    def total(_result, **options):
        return pd.read_csv(path, comment="#", **options).iloc[:, :2].dropna().astype(int).to_numpy().sum()

    connected = on.graph.drop_isolated()
    return {
        "graphmill": (lambda: gm.write(connected, path), total),
        "pandas": (lambda: frame.to_csv(path, index=False), total),
        "igraph": (lambda: on.igraph.write_edgelist(str(path)), lambda _: total(_, sep=" ", header=None)),
    }


@contest()
def modularity(given):
    on = given.undirected
    labels = np.arange(on.size) * 50 // on.size
    listed = labels.tolist()
    return {
        "graphmill": (lambda: 1 + gm.modularity(on.graph, labels), same),
        "igraph": (lambda: 1 + on.igraph.modularity(listed), same),
    }


@contest(most_work=_FOR_NETWORKX)
def from_networkx(given):
    graph = given.undirected.networkx
    return {
        "graphmill": (lambda: gm.Graph.from_networkx(graph), edge_count),
        "igraph": (lambda: igraph.Graph.from_networkx(graph), igraph.Graph.ecount),
        "rustworkx": (lambda: rx.networkx_converter(graph), rx.PyGraph.num_edges),
        "NetworKit": (lambda: nk.nxadapter.nx2nk(graph), nk.Graph.numberOfEdges),
    }


@contest(most_work=_FOR_NETWORKX)
def to_networkx(given):
    on = given.undirected
    return {
        "graphmill": (on.graph.to_networkx, nx.number_of_edges),
        "igraph": (on.igraph.to_networkx, nx.number_of_edges),
        "NetworKit": (lambda: nk.nxadapter.nk2nx(on.networkit), nx.number_of_edges),
    }


def _keyed(call):
    """The backend gives a dictionary, so the peers do too."""
    return lambda: dict(enumerate(call()))


@contest(most_work=_FOR_NETWORKX, tolerance=1e-4)
def backend_pagerank(given):
    on = given.directed
    return {
        "graphmill": (lambda: nx.pagerank(on.networkx, tol=1e-6 / on.size, **_BACKEND), by_vertex),
        "igraph": (_keyed(on.igraph.pagerank), by_vertex),
    }


@contest(most_work=_FOR_NETWORKX)
def backend_dijkstra(given):
    on, source = given.undirected.heavy, given.source

    def total(lengths):
        return sum(length for length in lengths.values() if length < np.inf)

    return {
        "graphmill": (lambda: nx.single_source_dijkstra_path_length(on.networkx, source, **_BACKEND), total),
        "SciPy": (_keyed(lambda: csgraph.dijkstra(on.matrix, indices=source).tolist()), total),
        "rustworkx": (lambda: rx.dijkstra_shortest_path_lengths(on.rustworkx, source, float), total),
    }


@contest(most_work=_FOR_NETWORKX)
def backend_core_number(given):
    on = given.undirected
    return {
        "graphmill": (lambda: nx.core_number(on.networkx, **_BACKEND), by_vertex),
        "igraph": (_keyed(on.igraph.coreness), by_vertex),
    }


@contest(most_work=_FOR_NETWORKX)
def backend_clustering(given):
    on = given.undirected
    return {
        "graphmill": (lambda: nx.clustering(on.networkx, **_BACKEND), by_vertex),
        "igraph": (_keyed(lambda: on.igraph.transitivity_local_undirected(mode="zero")), by_vertex),
    }


@contest(most_work=1e9)
def backend_betweenness(given):
    on = given.undirected

    def read(found):
        return shares(by_vertex(found))

    return {
        "graphmill": (lambda: nx.betweenness_centrality(on.networkx, **_BACKEND), read),
        "igraph": (_keyed(on.igraph.betweenness), read),
        "rustworkx": (lambda: rx.betweenness_centrality(on.rustworkx), read),
    }


_IGRAPH_SCRIPT = """
import sys
sys.modules["matplotlib"] = None  # which igraph would import, if it is installed
import igraph
with open(sys.argv[1]) as file:
    graph = igraph.Graph.Read_Ncol(file, weights=False)
with open(sys.argv[2], "w") as file:
    file.write("id,value\\n")
    file.writelines(f"{{name}},{{value}}\\n" for name, value in zip(graph.vs["name"], {}))
"""


def _command(given, algorithm, expression, read):
    edge_list, output = given.scratch / "command.txt", given.scratch / "command.csv"
    pd.DataFrame(given.shuffled).to_csv(edge_list, sep=" ", header=False, index=False)

    def side(*arguments):
        return (
            lambda: subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True),
            lambda _: read(pd.read_csv(output, index_col=0).sort_index().iloc[:, 0].to_numpy()),
        )

    return {
        "graphmill": side("-m", "graphmill", "run", algorithm, edge_list, "-o", output),
        "an igraph script": side("-c", _IGRAPH_SCRIPT.format(expression), edge_list, output),
    }


@contest(tolerance=1e-4)
def command_pagerank(given):
    return _command(given, "pagerank", "graph.pagerank()", same)


@contest()
def command_components(given):
    return _command(
        given, "components", 'graph.connected_components("weak").membership', lambda labels: len(set(labels))
    )
