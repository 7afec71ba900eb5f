import pickle
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from support import assert_same_graph, build_prepared, edges_of, graph_cases

import graphmill as gm
from graphmill.errors import InputError, MissingExtraError

slow = pytest.mark.slow


@pytest.fixture(scope="module")
def torch():
    import torch

    return torch


@pytest.fixture(scope="module")
def make(torch):
    from torch_geometric.data import Data

    def make(arcs, **attributes):
        tensors = {key: torch.tensor(value) for key, value in attributes.items() if isinstance(value, list)}
        return Data(edge_index=torch.tensor(arcs, dtype=torch.long).reshape(-1, 2).T, **attributes | tensors)

    return make


def test_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_geometric.data", None)
    for convert in (gm.Graph.from_edges([0], [1]).to_pyg, lambda: gm.Graph.from_pyg(None)):
        with pytest.raises(MissingExtraError, match=r"graphmill\[pyg\]"):
            convert()


@slow
@given(graph_cases(min_vertices=1))
def test_a_pyg_layer_sees_the_arcs_and_a_round_trip_keeps_everything(torch, case):
    from torch_geometric.nn import SimpleConv

    graph, _ = build_prepared(case)
    ids, edges, directed = case[0]
    size, count = graph.num_vertices, graph.num_edges
    graph = graph.with_columns(
        vertex={"x": np.eye(size, dtype=np.float32), "size": np.arange(size), "ids": list(map(str, ids))},
        edge={"size": np.arange(count), "x": np.arange(2.0 * count).reshape(count, 2)},
    )
    data = graph.to_pyg()
    assert data.validate() and data.num_nodes == size and data.edge_index.dtype == torch.int64
    arcs = edges + [(v, u, weight) for u, v, weight in edges if u != v and not directed]
    seen = zip(*data.edge_index.tolist(), data.edge_weight.tolist(), strict=True)
    assert Counter((ids[u], ids[v], weight) for u, v, weight in seen) == Counter(arcs)
    expected = np.zeros((size, size), np.float32)
    for u, v, weight in arcs:
        expected[ids.index(v), ids.index(u)] += weight
    np.testing.assert_array_equal(SimpleConv()(data.x, data.edge_index, data.edge_weight), expected)
    assert_same_graph(gm.Graph.from_pyg(data), graph)


@slow
def test_weights_are_float32_for_pyg_and_exact_on_return():
    graph = gm.Graph.from_edges([0, 1], [1, 0], [0.1, 0.1])
    data = graph.to_pyg()
    assert data.edge_weight.numpy().dtype == np.float32
    assert_same_graph(gm.Graph.from_pyg(data), graph)
    data.edge_weight[0] = 2
    assert gm.Graph.from_pyg(data).weights[0] == 2


@slow
def test_no_memory_is_shared(make):
    data = make([(0, 1)], x=[[1.0], [2.0]], edge_weight=[3.0], ids=[5, 6])
    graph = gm.Graph.from_pyg(data)
    for changed in (data, graph.to_pyg()):
        for key in ("x", "edge_index", "edge_weight", "ids"):
            changed[key].zero_()
    assert edges_of(graph) == [(5, 6, 3)] and graph.vertex_columns["x"].tolist() == [[1], [2]]


@slow
def test_isolated_vertices_and_empty_graphs(make, caplog):
    assert gm.Graph.from_pyg(make([(0, 1)], x=[[0], [0], [0]])).to_pyg().num_nodes == 3
    assert gm.Graph.from_pyg(make([], num_nodes=4)).num_vertices == 4
    assert gm.Graph.from_pyg(gm.Graph.from_edges([], []).to_pyg()).num_vertices == 0 and not caplog.text
    assert gm.Graph.from_pyg(make([(0, 6)])).num_vertices == 7
    with pytest.raises(InputError, match="y has 9 rows; set num_nodes"):
        gm.Graph.from_pyg(make([(0, 6)], y=[0] * 9))
    assert list(gm.Graph.from_pyg(make([(0, 6)], y=[0] * 9, num_nodes=9)).vertex_columns) == ["y"]


@slow
def test_direction(make):
    arcs = [(1, 0), (0, 1), (0, 1), (2, 2), (1, 0)]
    data = make(arcs, num_nodes=3, edge_weight=[4.0, 3, 4, 1, 3])
    graph = gm.Graph.from_pyg(data)
    assert not graph.directed and edges_of(graph) == [(1, 0, 4), (0, 1, 3), (2, 2, 1)]
    assert gm.Graph.from_pyg(data, directed=True).num_edges == 5
    for key, uneven in [
        ("edge_index", make(arcs[:-1], num_nodes=3)),
        ("edge_weight", make(arcs, num_nodes=3, edge_weight=[1.0, 1, 1, 1, 2])),
        ("edge_attr", make(arcs, num_nodes=3, edge_attr=[[1], [1], [1], [1], [2]])),
    ]:
        assert gm.Graph.from_pyg(uneven).num_edges == uneven.num_edges
        with pytest.raises(InputError, match=f"{key} is not symmetric"):
            gm.Graph.from_pyg(uneven, directed=False)


@slow
def test_equal_counts_are_settled_by_name_or_refused(make):
    arcs, row = [(2, 0), (1, 2), (0, 1)], [7, 8, 9]
    graph = gm.Graph.from_pyg(make(arcs, x=row, y=row, node_age=row, edge_attr=row))
    assert [column.tolist() for column in graph.vertex_columns.values()] == [row] * 3
    assert graph.edge_columns["edge_attr"].tolist() == row
    with pytest.raises(InputError, match="node_age or edge_age"):
        gm.Graph.from_pyg(make(arcs, x=row, age=row))


@slow
def test_other_attributes_go_by_length_or_wait_for_the_way_back(make):
    extras = {"y": [1], "title": "abc", "edge_label": [1, 0], "edge_label_index": [[0, 2], [1, 0]]}
    graph = gm.Graph.from_pyg(make([(0, 1), (1, 2)], num_nodes=3, age=[1, 2, 3], time=[5, 6], **extras))
    assert (list(graph.vertex_columns), list(graph.edge_columns)) == (["age"], ["time"])
    back = graph.to_pyg()
    assert {key: back[key] if key == "title" else back[key].tolist() for key in extras} == extras
    with pytest.raises(InputError, match=r"del data\.edge_label"):
        graph.subgraph([1, 2]).to_pyg()
    data = make([(0, 1), (1, 2)], num_nodes=3, **extras)
    del data.edge_label, data.edge_label_index
    assert gm.Graph.from_pyg(data).subgraph([1, 2]).to_pyg().title == "abc"


@slow
def test_unusual_tensors(torch, make):
    from torch_geometric import EdgeIndex

    x = torch.tensor([[1.5, 0], [0, -2]])
    for tensor in (x.bfloat16(), x.to_sparse(), x.to_sparse_csr(), x.clone().requires_grad_(), x.T):
        data = make([(0, 1)], x=tensor, edge_weight=torch.ones(1, 1, requires_grad=True).bfloat16())
        data.edge_index = EdgeIndex(data.edge_index.int().contiguous())
        graph = gm.Graph.from_pyg(data)
        np.testing.assert_array_equal(graph.vertex_columns["x"], x.numpy(), strict=True)
        assert edges_of(graph) == [(0, 1, 1)]


@slow
def test_what_pyg_makes_of_our_data(torch, caplog):
    from torch_geometric.data import Batch
    from torch_geometric.transforms import ToSparseTensor

    graph = gm.Graph.from_edges(["a", "b"], ["b", "c"], [2, 3], ids=list("cbad"))
    assert edges_of(gm.Graph.from_pyg(graph.to_pyg().subgraph(torch.tensor([1, 2])))) == [("a", "b", 2)]
    sparse = gm.Graph.from_pyg(ToSparseTensor(layout=torch.sparse_csr)(graph.to_pyg()))
    assert (sparse.ids.tolist(), sorted(edges_of(sparse))) == (graph.ids.tolist(), edges_of(graph))
    twice = gm.Graph.from_pyg(Batch.from_data_list([gm.Graph.from_edges([5], [6]).to_pyg()] * 2))
    assert edges_of(twice) == [(0, 1), (2, 3)] and twice.vertex_columns["ids"].tolist() == [5, 6, 5, 6]
    twice = gm.Graph.from_pyg(Batch.from_data_list([graph.to_pyg()] * 2))
    assert twice.num_vertices == 8 and twice.vertex_columns["ids"].tolist() == list("cbadcbad")


@slow
def test_bad_data(torch, make):
    from torch_geometric.data import Data

    for data, message in [
        ({"edge_index": [[0], [1]]}, "expected a PyG Data, not dict"),
        (make([(0, 3)], num_nodes=3), "vertex 3, but there are 3"),
        (make([(0, -1)], num_nodes=3), "vertex -1"),
        (make([(0, 1)], num_nodes=3, x=[[1], [2]]), "'x' has 2 rows, but needs 3"),
        (make([(0, 1)], num_nodes=2, edge_weight=[1, 2]), "has 2 rows, but needs 1"),
        (make([(0, 1)], num_nodes=2, edge_weight=[np.nan]), "NaN"),
        (make([(0, 1)], num_nodes=2, graphmill="?"), "not what to_pyg wrote"),
        (Data(edge_index=torch.zeros(3, 2, dtype=torch.long)), r"shape \(2, edges\)"),
        (Data(edge_index=torch.zeros(2, 3)), "must be integers"),
    ]:
        with pytest.raises(InputError, match=message):
            gm.Graph.from_pyg(data)


def with_texts():
    return gm.Graph.from_edges(
        list("cd"), list("da"), ids=list("abcd"), vertex_columns={"name": list("ABCD"), "size": [1, 2, 3, 4]}
    ).with_columns(edge={"verb": ["cd", "da"]})


@slow
def test_text_follows_its_rows_through_pygs_transforms(torch):
    from torch_geometric.transforms import RandomLinkSplit, RemoveIsolatedNodes

    data = with_texts().to_pyg()
    fewer = RemoveIsolatedNodes()(data)
    assert (fewer.ids, fewer.name, fewer["size"].tolist()) == (list("acd"), list("ACD"), [1, 3, 4])
    assert edges_of(gm.Graph.from_pyg(fewer)) == [("c", "d"), ("d", "a")]
    assert data.ids[data["size"] > 3] == data.ids[torch.tensor([3])] == ["d"]
    assert data.ids[torch.tensor(1)] == "b" and data.subgraph(torch.tensor([3, 0])).verb == ["da"]
    half = RandomLinkSplit(0, 0.5, neg_sampling_ratio=0, add_negative_train_samples=False)(data)[0]
    assert half.verb == ["".join(data.ids[half.edge_index[:, 0]])]
    assert b"graphmill.interop" not in pickle.dumps(data)


@slow
def test_without_text_pygs_own_loader_can_slice_the_data(torch):
    from torch_geometric.loader.utils import filter_data, filter_hetero_data

    rows, one = torch.tensor([3, 0]), torch.tensor([0])
    batch = filter_data(with_texts().to_pyg(text=False), rows, one, one + 1, one + 1)
    assert batch["size"].tolist() == [4, 1] and not {"ids", "name", "verb"} & set(batch.keys())
    to = ("u", "to", "v")
    typed = gm.HeteroGraph.from_types(
        {"u": list("abcd"), "v": [5, 6, 7, 8]},
        {to: (["d"], [5])},
        vertex_columns={"u": {"name": list("ABCD")}},
        edge_columns={to: {"verb": ["is"]}},
    ).to_pyg(text=False)
    batch = filter_hetero_data(typed, {"u": rows, "v": rows}, {to: one}, {to: one + 1}, {to: one})
    assert batch["v"].ids.tolist() == [8, 5] and list(batch["u"]) == ["num_nodes"]


@slow
@pytest.mark.parametrize(
    "note", ['{"directed": true, "columns": {"x": ["vertex", []]}}', "[" * 100_000], ids=len
)
def test_a_damaged_note_is_refused(make, note):
    with pytest.raises(InputError, match="is not what to_pyg wrote"):
        gm.Graph.from_pyg(make([(0, 1)], x=[[1.0], [2.0]], graphmill=note))
