"""Graphs and comparisons that several test files use."""

import os
import subprocess
import sys

import networkx as nx
import numpy as np
from hypothesis import strategies as st

import graphmill as gm
from graphmill.analytics.registry import ALGORITHMS, algorithm_name
from graphmill.io.formats.store_sections import read_manifest

REORDERINGS = ["reorder:degree", "reorder:hubsort", "reorder:hubcluster", "reorder:dbg", "reorder:random"]


def edges_of(graph):
    columns = [*graph.edges(), *([] if graph.weights is None else [graph.weights])]
    return list(zip(*(column.tolist() for column in columns), strict=True))


def by_id(graph, values):
    return dict(zip(graph.ids.tolist(), values.tolist(), strict=True))


def assert_same_graph(one, other):
    assert (one.directed, one.ids.tolist()) == (other.directed, other.ids.tolist())
    assert edges_of(one) == edges_of(other)
    for mine, theirs in [(one.vertex_columns, other.vertex_columns), (one.edge_columns, other.edge_columns)]:
        assert list(mine) == list(theirs)
        for name in mine:
            np.testing.assert_array_equal(mine[name], theirs[name], strict=True)


@st.composite
def raw_graphs(draw, min_vertices=0):
    """Ids in any order, then edges with loops and repeats, and whether they are directed."""
    kind = draw(
        st.sampled_from([st.integers(-5, 30), st.integers(-(2**63), 2**63 - 1), st.text("ab7é", min_size=1)])
    )
    ids = draw(st.lists(kind, unique=True, min_size=min_vertices, max_size=12))
    edge = (
        st.tuples(st.sampled_from(ids), st.sampled_from(ids), st.integers(0, 12).map(lambda n: n / 4))
        if ids
        else None
    )
    return ids, draw(st.lists(edge, max_size=30)) if ids else [], draw(st.booleans())


def build(raw):
    """The same raw graph in graphmill and, independently, in NetworkX."""
    ids, edges, directed = raw
    reference = nx.MultiDiGraph() if directed else nx.MultiGraph()
    reference.add_nodes_from(ids)
    reference.add_weighted_edges_from(edges)
    src, dst, weights = ([edge[part] for edge in edges] for part in range(3))
    return gm.Graph.from_edges(src, dst, weights, ids, directed), reference


def skewed_graph(directed, size=6000, edges=60_000, seed=0):
    """Large enough for several chunks, with a hub that spans some, loops, repeats and isolated vertices."""
    random = np.random.default_rng(seed)
    src, dst = ((size * 0.9 * random.random(edges) ** 3).astype(int) for _ in range(2))
    src[: edges // 4], dst[-edges // 4 :] = 17, 17
    ids = random.permutation(size) * 3 - 50
    return gm.Graph.from_edges(ids[src], ids[dst], random.integers(1, 9, edges), ids, directed)


def run_python(*arguments, env=None, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(
        command, env=os.environ | (env or {}), capture_output=True, text=True, timeout=900, **options
    )


def graph_cases(min_vertices=0):
    return st.tuples(raw_graphs(min_vertices), st.lists(st.sampled_from(REORDERINGS), max_size=1))


def build_prepared(case):
    graph, reference = build(case[0])
    return gm.prepare(graph, case[1]), reference


def simple_reference(multigraph):
    """With no loops, and the lightest of parallel edges."""
    simple = nx.DiGraph() if multigraph.is_directed() else nx.Graph()
    simple.add_nodes_from(multigraph)
    edges = sorted(multigraph.edges(data="weight"), key=lambda edge: -edge[2])
    simple.add_weighted_edges_from(edge for edge in edges if edge[0] != edge[1])
    return simple


def required_options(name, source, sink=None):
    """For the parameters of an algorithm that have no default."""
    given = {"source": source, "sources": source, "sink": sink}
    return {key: given[key] for key, one in ALGORITHMS[name].parameters.items() if one.default is one.empty}


def checked(name, graph, **options):
    """An algorithm's result, once its verifier has accepted it."""
    result = ALGORITHMS[algorithm_name(name)].run(graph, **options)
    gm.verify(name, graph, result, **options)
    return result


def assert_written_as_released(path, released):
    """Byte for byte, but for the manifest's `attachments`, which the release passes over."""
    new, old = path.read_bytes(), released.read_bytes()
    (manifest, start), expected = (read_manifest(path, np.frombuffer(one, np.uint8)) for one in (new, old))
    del manifest["attachments"]
    assert (manifest, start) == expected and new[:start] == old[:start]
