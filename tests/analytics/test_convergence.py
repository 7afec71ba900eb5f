"""Results that rounding, or stopping too soon, would spoil."""

from fractions import Fraction

import networkx as nx
import numpy as np
import pytest
from devices import device  # noqa: F401
from hypothesis import given
from scipy.sparse.linalg import svds
from support import build_prepared, by_id, checked, graph_cases

import graphmill as gm

# ruff: noqa: F811
TIED = [0, 1, 0, 2], [1, 2, 2, 3], [0.1, 0.2, 0.3, 1]


def path(size):
    return gm.Graph.from_edges(np.arange(size - 1), np.arange(1, size), directed=False)


def sine(size):
    """The leading eigenvector of a path, summing to 1."""
    wave = np.sin(np.pi * np.arange(1, size + 1) / (size + 1))
    return wave / wave.sum()


def test_lengths_within_rounding_tie(device):
    graph = gm.Graph.from_edges(*TIED, directed=False)
    assert checked("betweenness", graph, weighted=True, device=device).tolist() == [0, 1, 2, 0]


def test_betweenness_in_tenths_is_that_in_exact_fractions(device):
    src, dst = gm.grid(7).edges()
    tenths = np.random.default_rng(0).integers(1, 4, len(src))
    reference = nx.Graph()
    reference.add_weighted_edges_from(zip(src, dst, [Fraction(int(one), 10) for one in tenths], strict=True))
    graph = gm.Graph.from_edges(src, dst, tenths / 10, directed=False)
    expected = nx.betweenness_centrality(reference, weight="weight", normalized=False)
    assert by_id(graph, checked("betweenness", graph, weighted=True, device=device)) == pytest.approx(
        expected
    )


@pytest.mark.parametrize("weights", [[10**15, 1, 10**15], [0.1, 0.2 + 1e-11, 0.3]])
def test_lengths_that_really_differ_do_not_tie(weights):
    graph = gm.Graph.from_edges([0, 1, 0], [1, 2, 2], weights)
    assert not checked("betweenness", graph, weighted=True).any()


def test_a_weight_that_vanishes_beside_the_distances_is_an_error(device):
    graph = gm.Graph.from_edges([0, 1, 2, 1], [1, 2, 3, 3], [1e20, 1, 1, 1], directed=False)
    with pytest.raises(gm.InputError, match="too small beside"):
        gm.betweenness(graph, weighted=True, device=device)


def test_the_backend_keeps_networkxs_ties():
    graph = gm.Graph.from_edges(*TIED, directed=False).to_networkx()
    own, served = (
        nx.betweenness_centrality(graph, weight="weight", normalized=False, backend=backend)
        for backend in ("networkx", "graphmill")
    )
    assert served == pytest.approx(own) and own[1] != 1


def test_hits_on_a_large_grid_is_the_known_limit():
    for scores in gm.hits(gm.grid(300)):
        assert np.abs(scores - np.outer(sine(300), sine(300)).ravel()).sum() < 1e-8


@pytest.mark.parametrize("steps", [[], ["reorganize:gshards"]])
def test_hits_on_a_grid_on_each_device(device, steps):
    hubs, _ = checked("hits", gm.prepare(gm.grid(40), steps), device=device)
    assert np.abs(hubs - np.outer(sine(40), sine(40)).ravel()).sum() < 1e-8


def test_hits_gives_scipys_singular_vectors():
    src, dst = np.r_[0:600, 0:600, 0:599], np.r_[0:600, 1:601, 2:601]
    graph = gm.Graph.from_edges(src, dst, np.random.default_rng(0).uniform(1, 1.001, len(src)))
    left, _, right = svds(graph.to_scipy(), k=1, v0=np.ones(601))
    for found, expected in zip(checked("hits", graph, weighted=True), [left[:, 0], right[0]], strict=True):
        assert np.abs(found - expected / expected.sum()).sum() < 1e-8


@given(case=graph_cases(1))
def test_hits_is_the_leading_part_of_equal_hubs(case):
    graph, reference = build_prepared(case)
    matrix = nx.to_numpy_array(reference)
    values, vectors = np.linalg.eigh(matrix @ matrix.T)
    leading = vectors[:, values > values[-1] * (1 - 1e-12)]
    expected = leading @ leading.sum(axis=0)
    hubs, _ = checked("hits", graph, weighted=True)
    np.testing.assert_allclose(hubs, expected / (expected.sum() or 1), atol=1e-8)


@pytest.mark.parametrize("scale", [1e-140, 1, 1e140])
def test_hits_tells_two_nearly_equal_parts_apart(scale):
    graph = gm.Graph.from_edges([0, 2], [1, 3], [scale, scale * 1.00001])
    assert checked("hits", graph, weighted=True)[0] == pytest.approx([0, 0, 1, 0], abs=1e-8)


def test_hits_is_verified_despite_the_rounding_at_a_large_hub():
    star = gm.Graph.from_edges(np.zeros(10**6, int), np.arange(1, 10**6 + 1), directed=False)
    assert checked("hits", star)[1][0] == pytest.approx(0.5)


def test_hits_stops_rather_than_return_early(monkeypatch):
    monkeypatch.setattr("graphmill.analytics.centrality.hits._MOST_STEPS", 50)
    with pytest.raises(gm.LimitError, match="iterations=100"):
        gm.hits(path(1000))
    checked("hits", path(1000), iterations=100)


def test_the_verifier_rejects_hits_that_barely_move_but_have_not_converged():
    early, next_one = (gm.hits(path(200), iterations=count) for count in (6500, 6501))
    assert np.abs(early[0] - next_one[0]).sum() < 1e-8 < 1e-6 < np.abs(early[0] - sine(200)).sum()
    with pytest.raises(gm.VerificationError, match="differ"):
        gm.verify("hits", path(200), early)


def test_the_verifier_rejects_a_lesser_singular_vector():
    graph = gm.Graph.from_edges([0, 2], [1, 3], [1, 1.001])
    with pytest.raises(gm.VerificationError, match="larger singular value"):
        gm.verify("hits", graph, (np.eye(4)[0], np.eye(4)[1]), weighted=True)


def test_pagerank_converges_at_a_damping_near_one():
    """Rank leaks so slowly from 0 to 1 that the very first change is below `tol`."""
    graph, damping, leak = gm.Graph.from_edges([0, 0, 1], [0, 1, 1], [9999, 1, 1]), 0.999, 1e-4
    ranks = checked("pagerank", graph, damping=damping, tol=1e-3, weighted=True)
    assert ranks[0] == pytest.approx((1 - damping) / 2 / (1 - damping * (1 - leak)), abs=5e-3)
    with pytest.raises(gm.VerificationError):
        gm.verify("pagerank", graph, np.full(2, 0.5), damping=damping, tol=1e-3, weighted=True)


def test_labels_settle_however_many_sweeps_it_takes():
    """Weights rise along a shuffled path, so the last label moves only a few vertices in a sweep."""
    ids = np.random.default_rng(0).permutation(8000)
    graph = gm.Graph.from_edges(ids[:-1], ids[1:], np.arange(1, 8000))
    assert not checked("label-propagation", graph, weighted=True).any()
