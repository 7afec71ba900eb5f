"""Calls that cost what they touch, beside plain NumPy and Python."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from support import skewed_graph

import graphmill as gm


@pytest.mark.parametrize("count", [0, 1, 4, 150, 3000, 6000])
@pytest.mark.parametrize("source", ["arrays", "reordered", "file"])
@pytest.mark.parametrize("directed", [True, False])
def test_a_subgraph_keeps_its_edges_in_order_with_their_values(directed, source, count, tmp_path):
    graph = skewed_graph(directed)
    if source == "file":
        gm.write(graph, tmp_path / "graph.mtx", lossy=True)
        graph = gm.read(tmp_path / "graph.mtx")
    graph = graph.with_columns(vertex={"id2": 2 * graph.ids}, edge={"row": np.arange(graph.num_edges)})
    graph = gm.prepare(graph, ["reorder:random"] * (source == "reordered"))
    chosen = np.random.default_rng(count).choice(graph.ids, count, replace=False)
    part = graph.subgraph(np.concatenate([chosen, chosen[:3]]))
    rows = np.flatnonzero(np.isin(graph.edges(), chosen).all(axis=0))
    assert part.ids.tolist() == graph.ids[np.isin(graph.ids, chosen)].tolist()
    assert (part.vertex_columns["id2"] == 2 * part.ids).all()
    assert part.edge_columns["row"].tolist() == rows.tolist()
    assert np.array_equal(part.edges(), np.array(graph.edges())[:, rows])
    assert np.array_equal(part.weights, graph.weights[rows])
    internal = graph.ids[graph.order]
    assert part.ids[part.order].tolist() == internal[np.isin(internal, chosen)].tolist()
    kept = graph.positions(part.ids)
    assert (part.to_scipy() != graph.to_scipy()[kept][:, kept]).nnz == 0


INTEGERS = st.integers(-3, 6) | st.sampled_from([-(2**63), 2**53 + 1, 2**63 - 2, 2**63 - 1])
LARGE = st.integers(0, 3) | st.sampled_from([2**63 - 1, 2**63, 2**64 - 2, 2**64 - 1])
RUNS = st.tuples(st.sampled_from([-(2**63), -2, 0, 1, 2**63 - 4]), st.integers(1, 4))
TEXT = st.text("aé\0😀\uffff", max_size=2)


@given(
    st.one_of(
        *(st.lists(kind, min_size=1, unique=True) for kind in (INTEGERS, LARGE, TEXT)),
        RUNS.map(lambda run: list(range(run[0], run[0] + run[1]))),
    ),
    INTEGERS | LARGE | TEXT | st.booleans(),
)
def test_one_id_is_found_as_in_a_list(ids, other):
    graph = gm.Graph.from_edges(ids, ids, ids=ids)
    assert [graph.neighbors(one).tolist() for one in ids] == [[one] for one in ids]
    assert graph.positions(ids).tolist() == list(range(len(ids)))
    if isinstance(other, bool) or other not in ids:
        with pytest.raises(gm.InputError):
            graph.neighbors(other)


def test_a_graph_from_compressed_rows_owns_its_arrays_and_keeps_repeats():
    matrix = sparse.csr_array(([1.0, 0.0, 3.0], [2, 0, 2], [0, 3, 3, 3]), shape=(3, 3))
    graph = gm.Graph.from_scipy(matrix)
    matrix.data[:], matrix.indices[:], matrix.indptr[:] = 9, 1, 0
    assert np.array([*graph.edges(), graph.weights]).tolist() == [[0, 0, 0], [2, 0, 2], [1, 0, 3]]


@pytest.mark.parametrize(("part", "value"), [("indices", 3), ("indices", -1), ("indptr", 9)])
def test_a_damaged_matrix_is_refused(part, value):
    matrix = sparse.csr_array(np.ones((3, 3)))
    getattr(matrix, part)[1] = value
    with pytest.raises(gm.InputError, match=r"outside|must rise"):
        gm.Graph.from_scipy(matrix)
