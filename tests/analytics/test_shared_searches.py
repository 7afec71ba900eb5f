import networkx as nx
import numpy as np
import pytest
from scipy.sparse import csgraph

import graphmill as gm
from graphmill.analytics.centrality.closeness import distance_totals

GRAPHS = {
    "directed": nx.gnp_random_graph(200, 0.012, seed=1, directed=True),
    "dense": nx.gnp_random_graph(129, 0.5, seed=1),
    "a star beside a long path": nx.disjoint_union(nx.star_graph(70), nx.path_graph(150)),
    "deep": nx.path_graph(150),
    "no edges": nx.empty_graph(65),
}


@pytest.mark.parametrize("inward", [True, False])
@pytest.mark.parametrize("name", GRAPHS)
def test_the_totals_are_scipys(name, inward, threads):
    graph = gm.prepare(gm.Graph.from_networkx(GRAPHS[name]), "reorder:random")
    starts = np.random.default_rng(0).integers(graph.num_vertices, size=150)  # with repeats
    distances = csgraph.shortest_path(graph.to_scipy().T if inward else graph.to_scipy(), indices=starts)
    finite = np.ma.masked_invalid(distances)
    totals = distance_totals(graph, weighted=False, inward=inward, vertices=starts)
    assert totals.reached.tolist() == finite.count(axis=1).tolist()
    assert totals.total.tolist() == finite.sum(axis=1).tolist()
    assert totals.farthest.tolist() == finite.max(axis=1).tolist()
    np.testing.assert_allclose(totals.harmonic, (1 / np.where(distances > 0, distances, np.inf)).sum(axis=1))
