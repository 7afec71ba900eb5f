"""Tiny jobs that between them launch every GNN kernel on the current device."""

from unittest import mock

from gnn_reference import MODES, assert_close, awkward_graph, features, reference

import graphmill as gm
from graphmill.gnn import passing


def _model(name, **settings):
    def run():
        graph, x = awkward_graph(size=30, edges=60), features(30, 5)
        model = gm.gnn.random_model(name, 5, hidden=4, outputs=3, **settings)
        for mode in MODES:
            with mock.patch.object(passing, "DEVICE_MESSAGE_FLOATS", 256):
                assert_close(model(graph, x, mode=mode), reference(model, graph, x))

    return run


def _hub():
    graph, x = gm.Graph.from_edges([at % 9 for at in range(600)], [0] * 600), features(9, 2)
    for name in ("gin", "gat"):
        model = gm.gnn.random_model(name, 2, hidden=2, layers=1)
        assert_close(model(graph, x), reference(model, graph, x))


def _unit_rows():
    model = gm.gnn.random_model("sage", 3, hidden=2, layers=1, normalize=True)
    graph, x = awkward_graph(size=30, edges=60), features(30, 3)
    assert_close(model(graph, x), model(graph, x, device="cpu"))


WORKLOADS = {
    "gcn": _model("gcn"),
    "sage with max": _model("sage", aggregation="max"),
    "gat": _model("gat", heads=2),
    "gatv2": _model("gatv2", heads=2),
    "hub": _hub,
    "unit rows": _unit_rows,
}
