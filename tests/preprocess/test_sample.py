"""What holds for every sampler."""

import multiprocessing
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sampling_support import METHODS, arcs, arcs_in, contents, random_graph, shop, star
from support import build, edges_of, raw_graphs, skewed_graph

import graphmill as gm
from graphmill.preprocess.sample import sampler_of, sampling_of

every_method = pytest.mark.parametrize("method", METHODS)
SMALL = {
    **dict.fromkeys(("sage", "labor"), ",fanouts=2/1"),
    **dict.fromkeys(("fastgcn", "ladies", "asgcn"), ",sizes=3/2"),
    "hgsampling": ",width=2,rounds=2",
    **{method: ",coverage=2" for method in METHODS if method.startswith("saint")},
}


def quick(method):
    return method + ",coverage=1" * method.startswith("saint")


@pytest.fixture(scope="module")
def large():
    return skewed_graph(directed=False)


def check(graph, batch):
    rows, seeds = batch.positions.tolist(), batch.num_seeds
    assert batch.ids.tolist() == graph.ids[batch.positions].tolist()
    assert len(set(rows)) == len(set(rows[:seeds])) + len(rows) - seeds
    assert (sum(batch.vertex_counts), sum(batch.edge_counts)) == (len(rows), batch.num_edges)
    assert len(batch.loss_weights) == len(batch.seed_indices) == seeds
    assert (batch.weights > 0).all() and np.isfinite(batch.weights).all()
    if batch.edges is not None:
        assert set(arcs_in(batch)) <= arcs(graph)
    if batch.kind == "subgraph":
        induced = [(u, v, edge) for v in rows for u, to, edge in arcs(graph) if to == v and u in rows]
        assert sorted(arcs_in(batch)) == sorted(induced)
    else:
        vertex_ends, edge_ends = np.cumsum([0, *batch.vertex_counts]), np.cumsum([0, *batch.edge_counts])
        for hop in range(batch.num_hops):
            sources, targets = (
                ends[edge_ends[hop] : edge_ends[hop + 1]] for ends in (batch.sources, batch.targets)
            )
            assert set(range(*vertex_ends[hop + 1 : hop + 3])) <= set(sources.tolist())
            assert (np.diff(targets) >= 0).all()
            assert batch.kind == "layer-wise" or (targets >= vertex_ends[hop]).all()
    for aggregation in (None, "gcn", "mean", "sum"):
        available = len(rows)
        for layer in batch.layers(aggregation=aggregation):
            assert seeds <= layer.num_targets <= layer.num_sources == available
            assert (layer.sources < layer.num_sources).all() and (layer.targets < layer.num_targets).all()
            assert np.isfinite(layer.weights).all()
            available = layer.num_targets


def check_any_graph(method, raw, data):
    graph, _ = build(raw)
    seeds = data.draw(st.lists(st.sampled_from(raw[0]), max_size=6)) if raw[0] else []
    sampler = gm.sampler(
        graph, method + data.draw(st.sampled_from(["", ",batch_size=4" + SMALL.get(method, "")]))
    )
    batch = sampler.sample(seeds)
    assert batch.ids[: batch.num_seeds].tolist() == seeds
    epoch, covering = list(sampler.epoch(1, seeds)), list(sampler.epoch(1, seeds, cover=True))
    for one in (batch, *epoch, *covering):
        assert one.ids[: one.num_seeds].tolist() == [seeds[index] for index in one.seed_indices]
    assert sorted(index for one in covering for index in one.seed_indices) == list(range(len(seeds)))
    for one in (batch, sampler.sample(), *epoch, *covering):
        check(graph, one)


@every_method
@settings(max_examples=10)
@given(raw_graphs(), st.data())
def test_batches_are_well_formed_on_any_graph(method, raw, data):
    check_any_graph(method, raw, data)


@pytest.mark.slow
@every_method
@settings(max_examples=150)
@given(raw_graphs(), st.data())
def test_batches_are_well_formed_on_many_graphs(method, raw, data):
    check_any_graph(method, raw, data)


@every_method
def test_graphs_with_no_edges_and_lists_with_no_seeds(method):
    for ids in ([], [5], [5, 6, 7]):
        graph = gm.Graph.from_edges([], [], ids=ids)
        sampler = gm.sampler(graph, quick(method))
        assert sampler.sample([]).num_vertices == len(sampler.epoch(0, [])) == 0
        assert sampler.sample(ids * 2).ids.tolist() == ids * 2
        for batch in (sampler.sample(), *sampler.epoch()):
            check(graph, batch)


@every_method
def test_types_are_kept(method):
    graph = shop()
    batch = gm.sampler(graph, quick(method), batch_size=20).sample([("user", 3), ("item", 3)])
    assert batch.ids[:2].tolist() == ["user:3", "item:3"]
    names = [graph.vertex_types[kind] for kind in batch.vertex_types]
    assert names == [name.partition(":")[0] for name in batch.ids]
    assert batch.num_edges
    if batch.edges is not None:
        assert set(arcs_in(batch)) <= arcs(graph)
        ends = [(names[u], names[v]) for u, v in zip(batch.sources, batch.targets, strict=True)]
        assert ends == [graph.edge_types[kind][::2] for kind in batch.edge_types]


@pytest.mark.parametrize("method", ["saint-rw,coverage=0,batch_size=30", "fastgcn,sizes=20"])
def test_a_hub_is_searched_for_the_same_edges_that_a_scan_would_find(method):
    leaves = np.random.default_rng(0).integers(0, 300, 4000)
    graph = gm.Graph.from_edges(leaves, np.zeros_like(leaves), directed=False)
    batch = gm.sampler(graph, method).sample([0, 7, 7])
    chosen = set((batch.draws[0].positions if batch.draws else batch.positions).tolist())
    into_hub = [arc for arc in arcs_in(batch) if arc[1] == 0]
    assert len(into_hub) > 10
    assert sorted(into_hub) == sorted(arc for arc in arcs(graph) if arc[1] == 0 and arc[0] in chosen)


@every_method
def test_one_seed_gives_the_same_samples_on_1_and_8_threads_and_after_reordering(method, large):
    def samples(graph, threads, seed=3):
        gm.set_threads(threads)
        sampler = gm.sampler(graph.with_columns(), quick(method), seed=seed)  # a copy, indexed afresh
        return [contents(batch) for batch in (sampler.sample(large.ids[:600]), sampler.epoch(2)[1])]

    expected = samples(large, 1)
    assert samples(large, 8) == expected
    assert samples(gm.prepare(large, "reorder:random"), 1) == expected
    assert samples(large, 1, seed=4)[1] != expected[1]


def test_a_reordering_changes_no_sample_of_a_directed_graph():
    graph = random_graph(60, 400)
    for method in METHODS:
        pair = (gm.sampler(one, quick(method)) for one in (graph, gm.prepare(graph, "reorder:random")))
        one, other = (contents(sampler.sample()) for sampler in pair)
        assert one == other, method


@every_method
def test_calls_draw_afresh_and_a_pickle_carries_on(method):
    graph = random_graph(300, 2000)
    sampler, twin = (gm.sampler(graph, quick(method), batch_size=40) for _ in range(2))
    first = contents(sampler.sample())
    copy = pickle.loads(pickle.dumps(sampler))
    second = sampler.sample()
    assert first != contents(second) == contents(copy.sample())
    assert [contents(twin.sample()) for _ in range(2)] == [first, contents(second)]
    assert contents(sampler.epoch(0)[0]) == contents(copy.epoch(0)[0]) != contents(sampler.epoch(1)[0])


def test_a_pickled_batch_leaves_the_graph_behind(large):
    batch = gm.sampler(large, "sage", fanouts=[2]).sample(large.ids[:3])
    pickled = pickle.dumps(batch)
    assert len(pickled) < large.ids.nbytes / 10
    assert pickle.loads(pickled).ids.tolist() == batch.ids.tolist()


_EPOCHS = {}  # what forked workers inherit


def _job(job):
    return contents(_EPOCHS[job[0]][job[1]])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_and_forked_workers_make_the_same_batches(large):
    gm.set_threads(4)
    gm.pagerank(large, iterations=1)  # so the team is running when the process forks
    _EPOCHS.update({method: gm.sampler(large, quick(method)).epoch(5) for method in METHODS})
    jobs = [(method, number) for method in METHODS for number in (2, 0)]
    expected = list(map(_job, jobs))

    def work(share, pipe):
        pipe.send(list(map(_job, share)))

    context = multiprocessing.get_context("fork")
    pipes = [context.Pipe(duplex=False) for _ in range(2)]
    workers = [context.Process(target=work, args=(jobs[i::2], pipes[i][1]), daemon=True) for i in range(2)]
    for worker in workers:
        worker.start()
    for index, (worker, (pipe, _)) in enumerate(zip(workers, pipes, strict=True)):
        assert pipe.poll(300) and pipe.recv() == expected[index::2]
        worker.join(300)
        assert worker.exitcode == 0
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(_job, jobs)) == expected
    _EPOCHS.clear()


def test_threads_that_share_a_sampler_each_get_another_of_its_batches(large):
    shared, alone = (gm.sampler(large, "sage", batch_size=20) for _ in range(2))
    with ThreadPoolExecutor(4) as pool:
        made = list(pool.map(lambda _: contents(shared.sample()), range(40)))
    assert sorted(made) == sorted(contents(alone.sample()) for _ in range(40))


def peak_bytes(call):
    call()
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "method", [pytest.param(m, marks=[pytest.mark.slow] * (m == "cluster")) for m in METHODS]
)
def test_a_batch_allocates_nothing_the_size_of_the_graph(method):
    graph = gm.grid(450)
    options = ",coverage=0" if method.startswith("saint") else SMALL.get(method, "")
    sampler = gm.sampler(graph, method + options, batch_size=64)
    epoch = sampler.epoch()
    assert peak_bytes(lambda: (epoch[0].num_edges, sampler.sample([5, 9]).ids)) < graph.num_vertices


def test_a_hub_costs_sage_its_fanout():
    sampler = gm.sampler(star(200_000), "sage", fanouts=[100])
    assert peak_bytes(lambda: sampler.sample([0])) < 50_000


@every_method
def test_the_step_leaves_the_graph_and_records_its_sampler(method, tmp_path):
    graph = random_graph(40, 200)
    step = gm.step(f"sample:{method}{SMALL.get(method, '')},batch_size=9,seed=4")
    prepared = gm.prepare(graph, "sample:sse", step, "reorder:degree")
    assert not step.lossless and gm.step(str(step)) == step
    assert edges_of(prepared) == edges_of(graph) and sampler_of(graph) is None
    gm.write(prepared, tmp_path / "kept.gm")
    assert sampling_of(gm.read(tmp_path / "kept.gm")) == step
    assert contents(sampler_of(prepared).sample()) == contents(gm.sampler(graph, step).sample())


def test_lists_and_text_mean_the_same():
    graph = star(5)
    for fanouts in ([10, -1], (10, -1), np.array([10, -1]), "10/-1", " 10 / -1 "):
        assert str(gm.sampler(graph, "sage", fanouts=fanouts).step) == "sample:sage,fanouts=10/-1"
    assert gm.sampler(graph, "sample:sage,fanouts=4", seed=2).step == gm.step(
        "sample:sage", fanouts=4, seed=2
    )


def test_a_seed_given_beside_a_step_is_used():
    for method in (gm.step("sample:sage"), "sage,seed=1"):
        assert gm.sampler(star(5), method, seed=7).step.seed == 7
        assert gm.Loader(star(5), method, seed=7).sampler.step.seed == 7
    assert gm.sampler(star(5), gm.step("sample:sage,seed=1")).step.seed == 1


def test_a_mask_is_never_read_as_the_ids_0_and_1():
    mask, typed = np.arange(30) % 7 == 3, gm.sampler(shop(), "sage")
    for seeds in (mask, mask.tolist(), mask.astype(np.int8), mask.astype(np.uint8)):
        batch = gm.sampler(star(29), "sage").sample(seeds)
        assert batch.ids[: batch.num_seeds].tolist() == [3, 10, 17, 24]
        batch = typed.sample({"item": [5], "user": seeds})
        assert batch.ids[: batch.num_seeds].tolist() == ["item:5", "user:3", "user:10", "user:17", "user:24"]
    for kind in (np.int64, np.float32):
        with pytest.raises(gm.InputError, match="if it is a mask"):
            gm.sampler(star(29), "sage").epoch(0, mask.astype(kind))


def test_default_hops_stretch_to_a_model_and_given_ones_must_fit():
    for method in ("sage", "labor", "vrgcn", "pinsage", "fastgcn", "ladies", "asgcn"):
        prepared = gm.prepare(star(5), f"sample:{method}")
        assert [sampler_of(prepared, layers=n).sample([0]).num_hops for n in (1, 2, 4)] == [1, 2, 4]
    with pytest.raises(gm.InputError, match="fanouts=3/3 has 2 hops, but the model has 3 layers"):
        sampler_of(gm.prepare(star(5), "sample:sage,fanouts=3/3"), layers=3)
    with pytest.raises(gm.InputError, match="3 layers needs 3 hops"):
        gm.sampler(star(5), "sage").sample([0]).layers(3)


@pytest.mark.parametrize(
    "fanouts", [[], [0], [5, -2], [2.5], [True], "", "5//2", "ten", None, [[5]], [2**70], {}, {3: [1]}]
)
def test_a_bad_fanout_is_refused(fanouts):
    with pytest.raises(gm.InputError, match="fanouts"):
        gm.sampler(star(3), "sage", fanouts=fanouts)


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("sag", "did you mean 'sage'"),
        ("reorder:dbg", "expected a sampling method"),
        (None, "expected a sampling method"),
        ("sage,fanout=3", "did you mean 'fanouts'"),
        ("sage,fanouts=10,5", "a slash between the numbers of a list"),
        ("sage,batch_size=0", "batch_size must be"),
        ("sage,seed=-1", "seed must be"),
        ("sage,fanouts=2+buys:1", "no relation 'buys'"),
        ("ladies,sizes=-1", "sizes needs a count"),
        ("pinsage,stop=nan", "stop must be a number from 0 to 1"),
        ("cluster,parts=9", "4 vertices cannot make 9 parts"),
        ("cluster,parts=2,per_batch=3", "more than the 2 parts"),
        ("cluster,parts=2,per_batch=1,batch_size=2", "at most two"),
        ("saint-mrw,roots=4,batch_size=4", "no room"),
        ("hgsampling,times=year", "unknown column of times 'year'"),
        ("hgsampling,until=3", "until needs times"),
        ("hgsampling,times=year,until=May", "until must be a number"),
    ],
)
def test_bad_settings_are_refused(method, message):
    with pytest.raises(gm.InputError, match=message):
        gm.sampler(star(3), method)


@every_method
def test_an_unknown_seed_is_named(method):
    sampler = gm.sampler(star(3), method)
    for seeds in ([1, 99], np.array([1, -1]), np.array([4]), ["1"]):
        with pytest.raises(gm.InputError, match=f"{seeds[-1]}'? is not a vertex"):
            sampler.sample(seeds)
    with pytest.raises(gm.InputError, match="99 is not a vertex"):
        sampler.epoch(0, [99])
    with pytest.raises(gm.InputError, match="from 0 to 3"):
        sampler.epoch_at(0, np.array([4]))


def test_ids_that_count_from_one():
    batch = gm.sampler(gm.Graph.from_edges([1, 2], [2, 3]), "sage").sample(np.array([3]))
    assert (batch.ids.tolist(), batch.positions.tolist()) == ([3, 2, 1], [2, 1, 0])


@pytest.mark.slow
def test_seeds_may_be_a_tensor():
    import torch

    assert gm.sampler(star(3), "sage").sample(torch.tensor([2, 1])).ids.tolist() == [2, 1]


def test_a_batch_beyond_memory_is_refused():
    with pytest.raises(gm.LimitError):
        gm.sampler(star(3), "sage", fanouts=[2**31 - 1], replace=True).sample([0] * 1000)


@pytest.mark.slow
@every_method
def test_the_defaults_work_on_cora(method, data):
    graph = gm.read("cora", data_dir=data)
    train = graph.ids[graph.vertex_columns["train_mask"]]
    batches = list(gm.sampler(graph, method).epoch(0, train))
    assert sum(batch.num_seeds for batch in batches) >= len(train) / 2
    known = arcs(graph)
    for batch in batches:
        assert batch.num_edges and (batch.edges is None or set(arcs_in(batch)) <= known)
