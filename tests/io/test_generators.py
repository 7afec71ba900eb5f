import networkx as nx
import numpy as np
import pytest
from scipy import stats
from support import edges_of

import graphmill as gm


@pytest.mark.parametrize("spec", ["kron:12,weights", "urand:12,weights=true", "grid:9,weights=yes"])
def test_a_seed_gives_one_simple_graph_at_any_thread_count(spec):
    gm.set_threads(1)
    graph = gm.read(spec, seed=5)
    gm.set_threads(8)
    assert edges_of(gm.read(f"{spec},seed=5")) == edges_of(graph) != edges_of(gm.read(spec, seed=6))
    facts = gm.describe(graph)
    assert (facts["directed"], facts["loops"], facts["parallel_edges"]) == (False, 0, 0)
    assert set(graph.weights.tolist()) <= set(range(1, 256))


def test_kronecker_follows_graph500():
    scale, drawn = 14, 16 << 14
    graph = gm.kronecker(scale)
    counts = graph.history[0].counts
    assert (graph.num_vertices, graph.num_edges + sum(counts.values())) == (1 << scale, drawn)
    assert counts["dropped_loops"] == pytest.approx(drawn * (0.57 + 0.05) ** scale, rel=0.2)
    # A vertex whose unshuffled label has k ones is one end of a draw with chance 0.76^(scale-k) * 0.24^k.
    ones = np.arange(scale + 1)
    untouched = (1 - 2 * 0.76 ** (scale - ones) * 0.24**ones) ** drawn
    expected_isolated = (stats.binom.pmf(ones, scale, 0.5) * untouched).sum() * (1 << scale)
    assert np.count_nonzero(graph.degrees() == 0) == pytest.approx(expected_isolated, rel=0.04)
    assert abs(stats.spearmanr(graph.degrees(), np.bitwise_count(graph.ids)).statistic) < 0.05


def test_uniform_degrees_are_poisson():
    degrees = gm.uniform_random(14).degrees()
    assert (degrees.mean(), degrees.var()) == pytest.approx((32, 32), rel=0.05)


@pytest.mark.parametrize("side", [0, 1, 2, 7])
def test_grid_is_networkx_grid(side):
    expected = {
        tuple(sorted(row * side + column for row, column in edge))
        for edge in nx.grid_2d_graph(side, side).edges
    }
    graph = gm.grid(side)
    assert (graph.num_vertices, edges_of(graph)) == (side * side, sorted(expected))


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("kron:40", "GiB of memory"),
        ("grid:1000000", "GiB of memory"),
        ("kron:-1", "whole number"),
        ("kron:5,sede=1", "did you mean 'seed'"),
        ("kron:5,seed=-1", "seed must be"),
        ("krom:5", "no such file"),
    ],
)
def test_a_bad_generator_is_refused(spec, message):
    with pytest.raises(gm.InputError, match=message):
        gm.read(spec)
