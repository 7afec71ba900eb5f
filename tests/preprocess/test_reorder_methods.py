"""Each method that follows the graph's shape, against its definition written in plain Python."""

import itertools
import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph, eye_array, linalg
from support import build_prepared, graph_cases, skewed_graph

import graphmill as gm
from graphmill.preprocess import _native, _native_calls
from graphmill.preprocess.reorder import parallel_rcm, rabbit
from graphmill.preprocess.reorder.common import slices as _slices
from graphmill.preprocess.reorder.rabbit import merge_forest
from graphmill.preprocess.reorder.tiering import tiering_scores


def arcs_of(graph):
    """Between internal positions; both ways for an undirected edge, and once for a loop."""
    arcs = list(zip(*(graph.internal_positions(end).tolist() for end in graph.edges()), strict=True))
    return arcs if graph.directed else arcs + [(v, u) for u, v in arcs if u != v]


def rows_of(size, arcs):
    rows = [set() for _ in range(size)]
    for u, v in arcs:
        rows[u].add(v)
    return rows


def order_of(graph, step):
    """New to old, in the internal positions of `graph`."""
    return np.argsort(graph.order)[gm.prepare(graph, f"reorder:{step}").order].tolist()


def bandwidth(graph, *steps):
    return gm.describe(gm.prepare(graph, *steps))["locality"]["bandwidth"]


def shuffled(graph, seed=0):
    return gm.prepare(graph, "reorder:random", seed=seed).relabel()


def small_skewed(directed):
    return gm.prepare(skewed_graph(directed, 150, 500), "reorder:random")


# rcm and parallel-rcm


def plain_rcm(graph):
    arcs = [(u, v) for u, v in arcs_of(graph) if u != v]
    rows = rows_of(graph.num_vertices, arcs + [(v, u) for u, v in arcs])

    def key(vertex):
        return len(rows[vertex]), vertex

    def search(start):
        queue, depths = [start], {start: 0}
        for vertex in queue:
            for child in sorted(rows[vertex].difference(depths), key=key):
                depths[child] = depths[vertex] + 1
                queue.append(child)
        depth = depths[queue[-1]]
        return queue, depth, min((vertex for vertex in queue if depths[vertex] == depth), key=key)

    def width(queue):
        place = {vertex: index for index, vertex in enumerate(queue)}
        return max((place[u] - place[v] for u in queue for v in rows[u]), default=0)

    order = {}
    for vertex in range(graph.num_vertices):
        if vertex not in order:
            searches = [search(vertex)]
            while len(searches) < 3 or searches[-1][1] > searches[-2][1]:
                searches.append(search(searches[-1][2]))
            order |= dict.fromkeys(min((queue for queue, _, _ in searches[:0:-1]), key=width))
    return list(order)[::-1]


@given(case=graph_cases())
def test_rcm_is_as_defined(case):
    graph, _ = build_prepared(case)
    assert order_of(graph, "rcm") == plain_rcm(graph)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("wide_level", [1, 300])
def test_parallel_rcm_is_rcm(threads, monkeypatch, directed, wide_level):
    monkeypatch.setattr(parallel_rcm, "_WIDE_LEVEL", wide_level)
    graph = skewed_graph(directed, 9000, 25_000)
    assert order_of(graph, "parallel-rcm") == order_of(graph, "rcm") == plain_rcm(graph)


def test_rcm_straightens_a_shuffled_path():
    path = shuffled(gm.Graph.from_edges(np.arange(999), np.arange(1, 1000)))
    assert bandwidth(path) > 900 and bandwidth(path, "reorder:rcm") == 1


def bandwidth_over_scipys(graph):
    matrix = graph.to_scipy()
    place = np.argsort(csgraph.reverse_cuthill_mckee(matrix, symmetric_mode=True))
    rows, columns = matrix.nonzero()
    return bandwidth(graph, "reorder:rcm") / np.abs(place[rows] - place[columns]).max()


@pytest.mark.parametrize("name", ["grid:40", "kron:11"])
def test_rcm_is_usually_as_narrow_as_scipy(name):
    graph = gm.read(name)  # SciPy's start depends on the labels, and is now and then a lucky one
    assert np.median([bandwidth_over_scipys(shuffled(graph, seed)) for seed in range(9)]) <= 1.1


@pytest.mark.parametrize("name", ["mdual.graph.gz", "4elt.graph.gz", "NY.gr.xz", "soc-Epinions1.txt.gz"])
def test_rcm_is_as_narrow_as_scipy_on_real_graphs(data, name):
    assert bandwidth_over_scipys(gm.read(data / "graphs" / name, undirected=True)) <= 1.1


# boba


@given(case=graph_cases())
def test_boba_orders_by_first_appearance(case):
    graph, _ = build_prepared(case)
    arcs = sorted(arcs_of(graph), key=lambda arc: arc[::-1])
    listed = [u for u, _ in arcs] + [v for _, v in arcs] + list(range(graph.num_vertices))
    assert order_of(graph, "boba") == list(dict.fromkeys(listed))


# tiering


@given(case=graph_cases(1), data=st.data())
def test_tiering_is_five_steps_of_reverse_pagerank(case, data):
    graph, _ = build_prepared(case)
    size, arcs = graph.num_vertices, arcs_of(graph)
    training = data.draw(st.sets(st.integers(0, size - 1), min_size=1) | st.just(set(range(size))))
    in_degrees = Counter(v for _, v in arcs)
    scores = [1 / len(training) if v in training else 1 / size for v in range(size)]
    for _ in range(5):
        scores = [
            0.15 / size + 0.85 * sum(scores[v] / in_degrees[v] for source, v in arcs if source == u)
            for u in range(size)
        ]
    mask = np.isin(np.arange(size), list(training))
    np.testing.assert_allclose(tiering_scores(graph.topology, mask), scores, rtol=1e-12)
    order = order_of(graph.with_columns(vertex={"train_mask": graph.from_internal(mask)}), "tiering")
    assert all(scores[u] >= scores[v] - 1e-12 for u, v in itertools.pairwise(order))
    if mask.all():
        assert order_of(graph, "tiering") == order


def test_a_cache_of_the_top_tier_is_hit_most_by_neighbour_sampling():
    ends = np.array(skewed_graph(True, 1000, 4000).to_coo()[:2])
    graph = gm.Graph.from_coo(*np.hstack([ends, ends + 1000]), num_vertices=2000)  # two copies
    random = np.random.default_rng(0)
    seeds = random.choice(1000, 100, replace=False)
    graph = graph.with_columns(vertex={"mine": np.isin(np.arange(2000), seeds).astype(int)})
    sources = [sorted(row) for row in rows_of(2000, [arc[::-1] for arc in arcs_of(graph)])]
    reads, layer = [], seeds
    for _ in range(2):
        layer = {u for v in layer for u in random.permutation(sources[v])[:5].tolist()}
        reads += layer
    hits = [np.isin(reads, order_of(graph, step)[:200]).sum() for step in ("tiering,column=mine", "random")]
    assert hits[0] > 2 * hits[1]


@pytest.mark.parametrize(
    "values", [[0, 1, 2], ["a", "b", "c"], [1, None, 0], [0, np.nan, 1], np.ones((3, 2))]
)
def test_tiering_refuses_a_column_that_is_no_mask(values):
    graph = gm.Graph.from_edges([0, 1], [1, 2], vertex_columns={"train_mask": values})
    with pytest.raises(gm.InputError, match=r"true or false.*'train_mask'"):
        gm.prepare(graph, "reorder:tiering")


def test_tiering_tells_of_a_missing_or_empty_column(caplog):
    graph = gm.Graph.from_edges([0, 1], [1, 2], vertex_columns={"train": [False] * 3})
    with pytest.raises(gm.InputError, match="did you mean 'train'"):
        gm.prepare(graph, "reorder:tiering,column=trian")
    assert order_of(graph, "tiering,column=train") == order_of(graph, "tiering")
    assert "marks no vertex" in caplog.text


# nested-dissection


def test_nested_dissection_ends_with_a_small_separator_of_two_ranges():
    graph = shuffled(gm.grid(40))
    place = np.argsort(order_of(graph, "nested-dissection"))
    low, high = np.sort(place[np.array(arcs_of(graph))], axis=1).T
    sides = 1600 - 50  # what is left without a separator of 50
    assert any(not ((low < cut) & (cut <= high) & (high < sides)).any() for cut in range(500, 1050))


def test_nested_dissection_reduces_fill():
    def fill(graph):
        matrix = (5 * eye_array(graph.num_vertices) - graph.to_scipy()).tocsc()
        return linalg.splu(matrix, permc_spec="NATURAL", diag_pivot_thresh=0).L.nnz

    grid = gm.grid(70)
    assert fill(gm.prepare(grid, "reorder:nested-dissection").relabel()) < fill(grid) / 2


def test_metis_gives_the_same_order_in_its_own_process(monkeypatch):
    graph = skewed_graph(True, 2000, 6000)
    orders = [order_of(graph, f"nested-dissection,seed={seed}") for seed in (0, 1)]
    monkeypatch.setattr(_native, "_BRIEF_WORK", 0)
    assert order_of(graph, "nested-dissection,seed=1") == orders[1] != orders[0]


def test_a_failure_of_metis_is_one_error(monkeypatch, file):
    monkeypatch.setattr(_native, "_BRIEF_WORK", 0)
    monkeypatch.setattr(_native_calls, "__file__", str(file("raise MemoryError", "failing.py")))
    with pytest.raises(gm.GraphmillError, match=r"METIS failed.*MemoryError"):
        gm.prepare(gm.grid(3), "reorder:nested-dissection")
    monkeypatch.setattr("tempfile.tempdir", str(file("", "not-a-folder")))
    with pytest.raises(gm.GraphmillError, match="temporary file"):
        gm.prepare(gm.grid(3), "reorder:nested-dissection")


# lsh


@pytest.mark.parametrize("settings", ["", "bits=40,by=out", "minhash", "minhash,by=out"])
@given(case=graph_cases())
def test_lsh_sorts_by_a_signature_of_the_neighbour_set(case, settings):
    graph, _ = build_prepared(case)
    step, size = gm.step(f"reorder:lsh,{settings}"), graph.num_vertices
    rows = rows_of(size, [arc[:: 1 if step.by == "out" else -1] for arc in arcs_of(graph)])
    signatures = step._signatures(graph.topology).tolist()
    assert len(set(zip(map(frozenset, rows), signatures, strict=True))) == len(set(map(frozenset, rows)))
    assert order_of(graph, f"lsh,{settings}") == sorted(range(size), key=signatures.__getitem__)


@pytest.mark.parametrize(("own", "shared"), [(1, 1), (2, 8), (30, 10), (5, 0)])
def test_lsh_agrees_as_often_as_theory_says(own, shared):
    pairs, length = 3000, own + shared
    rows = np.array([np.arange(length), np.arange(own, own + length)])
    targets = 2 * pairs + (own + length) * np.arange(pairs)[:, None, None] + rows
    graph = gm.Graph.from_edges(np.repeat(np.arange(2 * pairs), length), targets.ravel())

    def signatures(settings):
        return gm.step(f"reorder:lsh,by=out,{settings}")._signatures(graph.topology)[: 2 * pairs]

    one, other = signatures("bits=40").reshape(-1, 2).T
    differing = np.bitwise_count(one ^ other).mean() / 40
    assert differing == pytest.approx(math.acos(shared / length) / math.pi, abs=0.01)
    one, other = signatures("minhash").reshape(-1, 2).T >> 31
    assert (one == other).mean() == pytest.approx(shared / (own + length), abs=0.03)


# gorder


def closeness(graph, cutoff=math.inf):
    """The matrix of S(u, v)."""
    arcs = np.zeros((graph.num_vertices,) * 2, int)
    for u, v in arcs_of(graph):
        arcs[u, v] = u != v
    expanded = arcs[arcs.sum(axis=1) <= cutoff]
    return expanded.T @ expanded + arcs + arcs.T


def assert_greedy(graph, window, cutoff):
    order = order_of(graph, f"gorder,window={window},cutoff={cutoff}")
    matrix = closeness(graph, cutoff or math.isqrt(len(order)))
    in_degrees = Counter(v for u, v in set(arcs_of(graph)) if u != v)
    assert in_degrees[order[0]] == max(in_degrees.values(), default=0)
    for place, vertex in enumerate(order):
        scores = matrix[order[max(place - window, 0) : place]].sum(axis=0)
        assert scores[vertex] == scores[order[place:]].max()


@given(case=graph_cases(1), window=st.integers(1, 6), cutoff=st.sampled_from([0, 2, 10**30]))
def test_each_pick_of_gorder_is_the_best(case, window, cutoff):
    assert_greedy(build_prepared(case)[0], window, cutoff)


@pytest.mark.parametrize("directed", [False, True])
def test_gorder_resumes_where_it_paused(monkeypatch, directed):
    monkeypatch.setattr(_slices, "_WORK_PER_SLICE", 50)
    assert_greedy(small_skewed(directed), 5, 0)
    assert_greedy(small_skewed(directed), 3, 1000)


@pytest.mark.parametrize("window", [1, 2, 3])
def test_gorder_is_within_its_bound_of_the_optimum(window):
    orders = np.array(list(itertools.permutations(range(7))))
    for seed in range(10):
        graph = gm.Graph.from_coo(*np.random.default_rng(seed).integers(0, 7, (2, 12)), num_vertices=7)
        ours, matrix = order_of(graph, f"gorder,window={window},cutoff=7"), closeness(graph)
        tried = np.vstack([ours, orders])
        scores = sum(matrix[tried[:, :-gap], tried[:, gap:]].sum(axis=1) for gap in range(1, window + 1))
        assert scores[0] >= scores.max() / (2 * window)


def test_gorder_reaches_the_published_score(data):
    graph = gm.read(data / "graphs" / "facebook_combined.txt.gz")
    prepared = gm.prepare(graph, "reorder:gorder")
    arcs = graph.to_scipy()[prepared.order][:, prepared.order]
    score = sum((arcs.T @ arcs + arcs + arcs.T).diagonal(gap).sum() for gap in range(1, 6))
    assert gm.describe(prepared)["locality"]["gorder_score"] == score >= 0.97 * 231_710


# recall


def assert_best_blocks(graph, cache, block):
    size, order = graph.num_vertices, order_of(graph, f"recall,cache={cache},block={block}")
    inner = order_of(graph, "gorder") if block > 1 else list(range(size))
    waiting = {inner[first]: inner[first : first + block] for first in range(0, size, block)}
    targets = rows_of(size, arcs_of(graph))
    counted = [u for u in range(size) if block > 1 or len(targets[u]) <= math.sqrt(size)]
    reads = {head: {u for u in counted if targets[u].intersection(rest)} for head, rest in waiting.items()}
    held = []
    while order:
        head, cached = order[0], set().union(*held)
        assert len(reads[head] & cached) == max(len(reads[other] & cached) for other in waiting)
        members = waiting.pop(head)
        assert order[: len(members)] == members
        del order[: len(members)]
        held.append(reads[head])
        while len(held) > 1 and len(set().union(*held)) > cache:
            held.pop(0)


@given(case=graph_cases(), cache=st.integers(1, 8), block=st.integers(1, 3))
def test_recall_keeps_blocks_whole_and_picks_the_best(case, cache, block):
    assert_best_blocks(build_prepared(case)[0], cache, block)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("cache", "block"), [(15, 1), (40, 4), (10**30, 20)])
def test_recall_resumes_where_it_paused(monkeypatch, directed, cache, block):
    monkeypatch.setattr(_slices, "_WORK_PER_SLICE", 50)
    assert_best_blocks(small_skewed(directed), cache, block)


# rabbit


def plain_merges(graph):
    """With each merge carried out at once, on a dense matrix."""
    weights = np.zeros((graph.num_vertices,) * 2, int)
    for u, v in arcs_of(graph):
        weights[u, v] += 1
        weights[v, u] += graph.directed
    parents, total = list(range(graph.num_vertices)), weights.sum()
    visits = sorted(parents, key=lambda vertex: weights[vertex].sum())
    for u in visits:
        gains = weights[u] * total - weights[u].sum() * weights.sum(axis=1)
        gains[u] = 0
        if gains.max() > 0:
            parents[u] = v = int(gains.argmax())
            weights[v] += weights[u]
            weights[:, v] += weights[:, u]
            weights[u] = weights[:, u] = 0
    return visits, parents


def assert_rabbit(graph):
    visits, parents = plain_merges(graph)
    assert [part.tolist() for part in merge_forest(graph.topology)] == [visits, parents]
    place = np.argsort(order_of(graph, "rabbit"))
    members = {vertex: [vertex] for vertex in visits}
    for vertex in visits:
        if parents[vertex] != vertex:
            members[parents[vertex]] += members.pop(vertex)
            assert np.ptp(place[members[parents[vertex]]]) + 1 == len(members[parents[vertex]])


@given(case=graph_cases())
def test_rabbit_is_as_defined_and_each_community_is_a_range(case):
    assert_rabbit(build_prepared(case)[0])


@pytest.mark.parametrize("directed", [False, True])
def test_rabbit_resumes_where_it_paused(monkeypatch, directed):
    monkeypatch.setattr(_slices, "_WORK_PER_SLICE", 50)
    assert_rabbit(small_skewed(directed))


def strip(length):
    """One community rolls along each side, with ever more arcs to the middle."""
    rows = np.arange(3 * length).reshape(3, -1)
    ends = [np.append(rows[:, :-1], rows[:-1]), np.append(rows[:, 1:], rows[1:])]
    return gm.Graph.from_edges(*ends, directed=False)


def watch_rabbit(monkeypatch, budget):
    """How much of the pool is in use after each slice."""
    used, merge = [], rabbit._merge

    def watched(done, _, state):
        used.append(state.used[0])
        return merge(done, budget, state)

    monkeypatch.setattr(rabbit, "_merge", watched)
    return used


def test_rabbit_reuses_its_memory(monkeypatch):
    used = watch_rabbit(monkeypatch, 1)
    merge_forest(strip(100).topology)
    assert (np.diff(used) < 0).any()
    assert_rabbit(strip(100))


def test_rabbit_does_linear_work_on_a_long_strip(monkeypatch):
    graph, slices = strip(20_000), watch_rabbit(monkeypatch, 100_000)
    assert sorted(order_of(graph, "rabbit")) == list(range(60_000))
    assert 100_000 * len(slices) < 25 * graph.num_arcs


def test_each_merge_of_rabbit_raises_modularity():
    reference = nx.karate_club_graph()
    visits, parents = merge_forest(gm.Graph.from_networkx(reference).topology)
    members = {vertex: {vertex} for vertex in reference}
    scores = [nx.community.modularity(reference, members.values(), weight=None)]
    for vertex in visits[parents[visits] != visits]:
        members[parents[vertex]] |= members.pop(vertex)
        scores.append(nx.community.modularity(reference, members.values(), weight=None))
    assert (np.diff(scores) > 0).all() and scores[-1] > 0.35
