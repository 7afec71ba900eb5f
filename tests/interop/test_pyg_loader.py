"""Our NeighborLoader against PyG's contract. PyG's own needs a compiled extension, so it is not run."""

import threading

import numpy as np
import pytest
from gnn_reference import awkward_graph, features
from planetoid_fixture import write_planetoid
from support import run_python

import graphmill as gm

pytestmark = pytest.mark.slow
SAMPLERS = [step.method for step in gm.methods() if step.family == "sample"]
BUYS, BOUGHT, FOLLOWS = ("user", "buys", "item"), ("item", "by", "user"), ("user", "follows", "user")


@pytest.fixture(autouse=True)
def torch():
    import torch

    from graphmill.training.pytorch import equal_threads

    gm.set_threads(1)
    torch.manual_seed(0)
    with equal_threads():
        yield torch


@pytest.fixture
def data(torch):
    from torch_geometric.data import Data

    ends = torch.randint(90, (2, 700))  # in no order, with loops and repeats; ten vertices are isolated
    names = [f"v{at}" for at in range(100)]
    return Data(torch.randn(100, 4), ends, torch.randn(700, 2), torch.arange(100) % 3, name=names, title="t")


@pytest.fixture
def typed(torch):
    """A user's class shows only in the items that they bought."""
    from torch_geometric.data import HeteroData

    data, buyers = HeteroData(), torch.randperm(1200) % 300
    data["item"].x = torch.eye(3)[torch.arange(90) % 3] + 0.3 * torch.randn(90, 3)
    data["user"].x, data["user"].y = torch.randn(300, 2), torch.arange(300) % 3
    data["user"].train_mask = torch.arange(300) < 200
    data[BUYS].edge_index = torch.stack([buyers, torch.randint(30, (1200,)) * 3 + buyers % 3])
    data[BOUGHT].edge_index, data[BOUGHT].edge_attr = data[BUYS].edge_index.flip(0), torch.randn(1200, 2)
    data[FOLLOWS].edge_index = torch.randint(300, (2, 500))
    return data


def check_hops(edges, sources, targets):
    """Each hop's edges lead from vertices found so far to those that were there before it."""
    assert sum(edges.num_sampled_edges) == edges.edge_index.shape[1] == len(edges.edge_norm)
    assert len(targets.num_sampled_nodes) == len(edges.num_sampled_edges) + 1
    assert sum(targets.num_sampled_nodes) == targets.num_nodes == len(targets.n_id) == len(targets.x)
    for hop, part in enumerate(edges.edge_index.split(edges.num_sampled_edges, 1)):
        assert (part[0] < sum(sources.num_sampled_nodes[: hop + 2])).all()
        assert (part[1] < sum(targets.num_sampled_nodes[: hop + 2])).all()


@pytest.mark.parametrize("method", SAMPLERS)
def test_batches_keep_pygs_contract(torch, data, method):
    from torch_geometric.nn import GraphSAGE

    inputs, hops = torch.tensor([95, 3, 3, *range(10, 60)]), [4] if method == "sse" else [4, 3]
    model = GraphSAGE(4, 8, len(hops))
    batches = list(gm.NeighborLoader(data, hops, inputs, batch_size=20, method=method, num_workers=2))
    assert batches
    for batch in batches:
        assert batch.validate() and batch.title == "t" and batch.edge_index.dtype == torch.int64
        assert torch.equal(batch.n_id[: batch.batch_size], inputs[batch.input_id])
        assert torch.equal(batch.x, data.x[batch.n_id]) and torch.equal(batch.y, data.y[batch.n_id])
        assert batch.name == [f"v{at}" for at in batch.n_id.tolist()]
        assert (batch.node_norm > 0).nonzero().flatten().tolist() == list(range(batch.batch_size))
        if method == "pinsage":
            assert "e_id" not in batch and batch.edge_attr is None
        else:
            assert torch.equal(batch.n_id[batch.edge_index], data.edge_index[:, batch.e_id])
            assert torch.equal(batch.edge_attr, data.edge_attr[batch.e_id])
        check_hops(batch, batch, batch)
        counts = {f"num_sampled_{kind}_per_hop": batch[f"num_sampled_{kind}"] for kind in ("nodes", "edges")}
        trimmed, whole = (model(batch.x, batch.edge_index, **one)[: batch.batch_size] for one in (counts, {}))
        torch.testing.assert_close(trimmed, whole)


def test_all_neighbours_give_the_whole_graphs_outputs_and_a_mask_gives_vertex_ids(torch, data):
    from torch_geometric.nn import GraphSAGE

    model, mask = GraphSAGE(4, 8, 2), data.y == 1
    loader = gm.NeighborLoader(data, num_neighbors=[-1, -1], input_nodes=mask, batch_size=8, is_sorted=False)
    out = torch.cat([model(batch.x, batch.edge_index)[: batch.batch_size] for batch in loader])
    torch.testing.assert_close(out, model(data.x, data.edge_index)[mask])
    assert torch.equal(torch.cat([batch.input_id for batch in loader]), mask.nonzero().flatten())
    assert (len(loader), len(gm.NeighborLoader(data, [2]))) == (5, 100)
    assert data.x.shape == (100, 4) and "n_id" not in data


@pytest.mark.parametrize("method", ["sage", "labor", "fastgcn", "asgcn"])
def test_edge_norm_makes_a_sum_unbiased(torch, data, method):
    def summed(one, weights):
        return torch.zeros(one.num_nodes).index_add(
            0, one.edge_index[1], one.x[one.edge_index[0], 0] * weights
        )

    loader = gm.NeighborLoader(data, [2, 2], range(10), batch_size=10, method=method)
    sums = torch.stack([summed(batch, batch.edge_norm)[:10] for _ in range(400) for batch in loader])
    assert ((sums.mean(0) - summed(data, 1)[:10]).abs() <= 5 * sums.std(0) / 20 + 1e-5).all()


@pytest.mark.parametrize("directed", [True, False])
def test_a_graphs_batches_have_its_columns_and_take_its_ids(directed):
    graph, x = awkward_graph(directed=directed), features(300, 3)
    graph = graph.with_columns(vertex={"x": x, "text": graph.ids.astype(str)}, edge={"text": np.arange(2500)})
    prepared = gm.prepare(graph, "reorder:random", "sample:labor,fanouts=3/3,batch_size=50")
    (batch,) = gm.NeighborLoader(prepared, input_nodes=graph.ids[[9, 4]])
    assert batch.n_id[:2].tolist() == [9, 4] and batch.text == [str(one) for one in batch.ids.tolist()]
    np.testing.assert_array_equal(batch.x, x[batch.n_id])
    np.testing.assert_array_equal(batch.edge_text, batch.e_id)
    np.testing.assert_array_equal(batch.node_degree, graph.degrees("in")[batch.n_id])
    np.testing.assert_allclose(batch.edge_weight, graph.weights[batch.e_id], rtol=1e-6)
    found, expected = batch.ids[batch.edge_index].numpy(), np.stack(graph.edges())[:, batch.e_id]
    np.testing.assert_array_equal(*((found, expected) if directed else np.sort([found, expected], 1)))


@pytest.mark.parametrize("as_graph", [False, True])
@pytest.mark.parametrize("method", SAMPLERS)
def test_typed_batches_keep_pygs_contract(torch, typed, method, as_graph):
    given, mask = gm.Graph.from_pyg(typed) if as_graph else typed, typed["user"].train_mask
    batches = list(gm.NeighborLoader(given, input_nodes=("user", mask), batch_size=90, method=method))
    assert batches
    for batch in batches:
        users = batch["user"]
        assert torch.equal(users.n_id[: users.batch_size], users.input_id) and mask[users.input_id].all()
        for name in typed.node_types:
            assert torch.equal(batch[name].x, typed[name].x[batch[name].n_id])
        assert batch.num_edges
        for relation, edges in batch.edge_items():
            sources, targets = batch[relation[0]], batch[relation[2]]
            check_hops(edges, sources, targets)
            if method != "pinsage":
                ends = torch.stack([sources.n_id[edges.edge_index[0]], targets.n_id[edges.edge_index[1]]])
                assert torch.equal(ends, typed[relation].edge_index[:, edges.e_id])
        if method != "pinsage":
            assert torch.equal(batch[BOUGHT].edge_attr, typed[BOUGHT].edge_attr[batch[BOUGHT].e_id])


def test_fan_outs_by_relation(typed):
    fanouts = {BUYS: [0], "item__by__user": [2], FOLLOWS: [0]}
    (batch,) = gm.NeighborLoader(typed, fanouts, "user", batch_size=300)
    assert batch[BOUGHT].edge_index[1].bincount().tolist() == [2] * 300 and batch.num_edges == 600


def fit(torch, parameters, loader, loss_of, epochs):
    optimizer = torch.optim.Adam(parameters, 0.02)
    for _ in range(epochs):
        for batch in loader:
            optimizer.zero_grad()
            loss_of(batch).backward()
            optimizer.step()
    assert not [thread for thread in threading.enumerate() if "loader" in thread.name]


def test_a_pyg_model_trains_with_two_workers(torch, tmp_path):
    from torch_geometric.nn import GraphSAGE

    write_planetoid(tmp_path, vertices=1200)
    data, model = gm.read("cora", data_dir=tmp_path).to_pyg(), GraphSAGE(48, 16, 2, 4)
    loader = gm.NeighborLoader(
        data, num_neighbors=[10, 5], batch_size=16, input_nodes=data.train_mask, shuffle=True, num_workers=2
    )

    def loss_of(batch):
        out = model(batch.x, batch.edge_index)[: batch.batch_size]
        return torch.nn.functional.cross_entropy(out, batch.y[: batch.batch_size])

    fit(torch, model.parameters(), loader, loss_of, 8)
    assert (model(data.x, data.edge_index).argmax(1) == data.y)[data.test_mask].float().mean() > 0.8


def test_a_typed_pyg_model_trains_with_two_workers(torch, typed):
    from torch_geometric.nn import HeteroConv, SAGEConv
    from torch_geometric.utils import trim_to_layer

    convs = torch.nn.ModuleList(
        HeteroConv({relation: SAGEConv((-1, -1), width) for relation in typed.edge_types}) for width in (8, 3)
    )

    def model(batch, trims):
        x, edges = batch.x_dict, batch.edge_index_dict
        for number, conv in enumerate(convs):
            if trims:
                counts = batch.num_sampled_nodes_dict, batch.num_sampled_edges_dict
                x, edges, _ = trim_to_layer(number, *counts, x, edges)
            x = conv(x, edges)
        return x["user"]

    def loss_of(batch):
        size = batch["user"].batch_size
        out = model(batch, True)[:size]
        torch.testing.assert_close(out, model(batch, False)[:size], atol=1e-4, rtol=1e-4)
        return torch.nn.functional.cross_entropy(out, batch["user"].y[:size])

    model(typed, False)
    mask = typed["user"].train_mask
    loader = gm.NeighborLoader(typed, [3, 3], ("user", mask), batch_size=50, shuffle=True, num_workers=2)
    fit(torch, convs.parameters(), loader, loss_of, 6)
    assert (model(typed, False).argmax(1) == typed["user"].y)[~mask].float().mean() > 0.9


def test_batches_follow_torchs_seed_and_a_transform_runs_in_the_loop(torch, data):
    def drawn(torch_seed, **options):
        torch.manual_seed(torch_seed)
        loader = gm.NeighborLoader(data, [2], batch_size=30, shuffle=True, **options)
        return [batch.e_id.tolist() for batch in loader]

    assert drawn(1) == drawn(1, num_workers=3) != drawn(2)
    assert drawn(1, seed=5) == drawn(2, seed=5) == drawn(3, method="sage,seed=5") != drawn(1, seed=6)
    one, other = (drawn(seed, generator=torch.Generator().manual_seed(9)) for seed in (1, 2))
    assert one == other != drawn(1)
    loader = gm.NeighborLoader(data, [2], num_workers=2, transform=lambda _: threading.current_thread())
    assert set(loader) == {threading.current_thread()}
    for _ in loader:
        break
    assert not [thread for thread in threading.enumerate() if "loader" in thread.name]


def test_a_loader_made_again_draws_afresh_and_manual_seed_repeats_a_loop(torch, data):
    one, other = (gm.NeighborLoader(data, [2], batch_size=100, shuffle=True) for _ in range(2))
    assert next(iter(one)).n_id.tolist() != next(iter(other)).n_id.tolist()
    first, again = ([torch.manual_seed(4), next(iter(one)).e_id.tolist()][1] for _ in range(2))
    assert first == again


def test_a_batch_of_graphs_gives_the_number_of_seeds(torch, data, typed):
    from torch_geometric.data import Batch

    del data.name, data.title
    batch = next(iter(gm.NeighborLoader(Batch.from_data_list([data, data]), [2], [150, 7, 9], batch_size=3)))
    assert (
        batch.batch_size == 3 and torch.equal(batch.x[0], data.x[50]) and batch.batch[:2].tolist() == [1, 0]
    )
    batch = next(iter(gm.NeighborLoader(Batch.from_data_list([typed, typed]), [2], "user", batch_size=5)))
    assert batch["user"].batch_size == 5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"disjoint": True}, "only disjoint=False"),
        ({"subgraph_type": "induced"}, "only subgraph_type"),
        ({"time_attr": "t"}, "only time_attr=None"),
        ({"input_nodes": [100]}, "100 is not a vertex"),
        ({"input_nodes": [True]}, "each of 100 vertices"),
        ({"num_neighbors": [2.5]}, "a count for each hop"),
        ({"method": "reorder:dbg"}, "must name a sampler"),
        ({"input_nodes": np.arange(100) % 2}, "if it is a mask"),
        ({"fanouts": [3]}, "either num_neighbors or fanouts"),
        ({"num_neighbors": [2, 2], "method": "sse"}, "sse draws one hop"),
        ({"generator": 3}, "must be a torch.Generator"),
        ({"transform": "t"}, "must be a function"),
        ({"batchsize": 3}, "did you mean 'batch_size'"),
    ],
    ids=str,
)
def test_what_is_unsupported_or_wrong_is_refused(data, options, message):
    with pytest.raises(gm.InputError, match=message):
        gm.NeighborLoader(data, **{"num_neighbors": [2]} | options)


def test_attributes_may_change_after_the_loader_is_made(torch, data):
    loader = gm.NeighborLoader(data, [2], batch_size=100)
    loader.data.num_nodes, loader.data.n_id = 100, torch.arange(100) + 7
    del loader.data.x
    (batch,) = loader
    assert batch.x is None and torch.equal(batch.n_id, data.n_id) and len(loader.dataset) == 100


def test_as_many_edges_as_vertices_and_no_edges(torch):
    from torch_geometric.data import Data

    ring = torch.stack([torch.arange(5), torch.arange(5).roll(1)])
    data = Data(torch.arange(5.0)[:, None], ring, torch.arange(5.0) + 10, torch.arange(5))
    (batch,) = gm.NeighborLoader(data, [1], [2])
    assert (batch.x.tolist(), batch.y.tolist(), batch.edge_attr.tolist()) == ([[2], [3]], [2, 3], [13])
    (batch,) = gm.NeighborLoader(Data(data.x, ring[:, :0]), [1, 1], [2])
    assert batch.edge_index.shape == (2, 0) and batch.num_sampled_nodes == [1, 0, 0]


def test_a_typed_graph_needs_the_seeds_type(typed):
    with pytest.raises(gm.InputError, match="the types are item, user"):
        gm.NeighborLoader(typed, [2])


_FORKED = """
import graphmill as gm, torch

graph, runs = gm.kronecker(13), []
for threads in (1, 8):
    gm.set_threads(threads)
    gm.pagerank(graph)
    for workers in (0, 2):
        loader = gm.NeighborLoader(graph, [10, 5], batch_size=2048, shuffle=True, num_workers=workers, seed=7)
        runs.append([(batch.n_id.tolist(), batch.e_id.tolist()) for batch in loader])
        forked = torch.utils.data.DataLoader(
            loader.sampler.epoch(0), None, num_workers=workers, collate_fn=lambda batch: batch,
            multiprocessing_context="fork" if workers else None, timeout=300 * bool(workers),
        )
        runs.append([(batch.positions.tolist(), batch.edges.tolist()) for batch in forked])
assert len(runs[0]) == 4 and all(run == runs[0] for run in runs)
"""


def test_threads_and_forked_workers_give_identical_samples_after_a_parallel_kernel():
    result = run_python("-c", _FORKED)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("seeds", ["chosen", ["b", "c"], np.array([False, True, True]), ("_N", ["b", "c"])])
def test_a_graph_with_one_type_need_not_name_it(seeds):
    graph = gm.HeteroGraph.from_types(
        {"_N": list("abc")},
        {("_N", "_E", "_N"): (["a"], ["b"])},
        vertex_columns={"_N": {"chosen": [False, True, True]}},
    )
    (batch,) = gm.NeighborLoader(graph, [2], seeds, batch_size=5)
    assert batch["_N"].ids == ["b", "c", "a"] and batch["_N"].batch_size == 2


def test_a_loop_under_cpu_affinity_gets_the_same_batches(data, caplog):
    plain, pinned = (gm.NeighborLoader(data, [2], batch_size=40, num_workers=1, seed=1) for _ in range(2))
    with pinned.enable_cpu_affinity(loader_cores=[0]):
        assert [batch.e_id.tolist() for batch in pinned] == [batch.e_id.tolist() for batch in plain]
    assert "enable_cpu_affinity is ignored" in caplog.text
