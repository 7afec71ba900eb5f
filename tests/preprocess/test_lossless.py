"""After any lossless step or valid chain, every workload gives the same answer."""

import functools

import numpy as np
import pytest
from gnn_reference import MODELS, assert_close, features, reference
from support import assert_same_graph, skewed_graph

import graphmill as gm
from graphmill.analytics.registry import ALGORITHMS

pytestmark = pytest.mark.slow
STEPS = [f"{step}{',intervals=5' * (step.family == 'reorganize')}" for step in gm.methods() if step.lossless]
CHAINS = [
    *([step] for step in STEPS),
    *(
        ["reorder:rabbit", "reorder:dbg", step]
        for step in STEPS
        if step.startswith(("reorganize", "reconstruct"))
    ),
    ["reorder:rabbit", "partition:metis,parts=3"],
    ["partition:hdrf", "reorder:dbg"],
    ["partition:fennel", "reorder:rcm", "reorganize:nxgraph,intervals=5"],
    ["partition:ne,parts=400", "reconstruct:hag"],
]
# Others may differ, and must pass their verifier.
UNIQUE = set(ALGORITHMS) - {
    "dfs-order",
    "louvain",
    "label-propagation",
    "max-flow",
    "diameter",
    "bipartite-matching",
}


@functools.cache
def plain(directed):
    return skewed_graph(directed, 400, 3000)


def options_of(name, graph):
    hub, other = graph.ids[[17, 3]].tolist()
    known = {"source": hub, "sink": other, "weighted": True, "alpha": 1e-5}
    known |= {"sources": hub} if name in ("k-hop", "personalized-pagerank") else {}
    return {key: value for key, value in known.items() if key in ALGORITHMS[name].parameters}


@functools.cache
def expected(name, directed):
    return ALGORITHMS[name].run(plain(directed), **options_of(name, plain(directed)))


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("chain", CHAINS, ids="+".join)
def test_every_workload_through_a_store(chain, directed, tmp_path):
    graph = plain(directed)
    gm.write(gm.prepare(graph, chain), tmp_path / "graph.gm")
    prepared = gm.read(tmp_path / "graph.gm")
    assert_same_graph(prepared, graph)
    assert [record.step for record in prepared.history] == [step.partition(",")[0] for step in chain]
    for name in sorted(set(ALGORITHMS) - {"bipartite-matching"}):
        result = ALGORITHMS[name].run(prepared, **options_of(name, graph))
        if name in UNIQUE:
            np.testing.assert_allclose(result, expected(name, directed), 1e-7, 1e-9, err_msg=name)
        else:
            gm.verify(name, graph, result, **options_of(name, graph))
    x = features(400, 6)
    for name in MODELS[: 3 if chain[-1].startswith("reconstruct") else None]:
        model = gm.gnn.random_model(name, 6, outputs=4)
        assert_close(model(prepared, x), reference(model, graph, x))
