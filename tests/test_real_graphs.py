"""Public graph files, against their published counts and against SciPy."""

import numpy as np
import pytest
import scipy.io
from scipy import sparse
from scipy.sparse import csgraph
from support import REORDERINGS

import graphmill as gm

# Vertices, edges, directed; then edges with no direction, loops or repeats, where that is published.
COUNTS = {
    "graphs/web-NotreDame.txt.gz": (325_729, 1_497_134, True, 1_090_108),
    "graphs/soc-Epinions1.txt.gz": (75_879, 508_837, True, 405_740),
    "graphs/email-Enron.txt.gz": (36_692, 367_662, True, 183_831),
    "graphs/facebook_combined.txt.gz": (4_039, 88_234, True, 88_234),
    "graphs/ca-AstroPh.txt.gz": (18_772, 396_160, True, 198_050),
    "graphs/musae-facebook/facebook_edges.csv.gz": (22_470, 171_002, True, 170_823),
    "graphs/FLA.gr.xz": (1_070_376, 1_343_951, False, None),
    "graphs/NY.gr.xz": (264_346, 365_050, False, None),
    "graphs/rome99.gr": (3_353, 8_870, True, 4_831),
    "graphs/mdual.graph.gz": (258_569, 513_132, False, None),
    "graphs/4elt.graph.gz": (7_434, 43_031, False, None),
    "graphs/polblogs.graph": (1_490, 16_715, False, None),
    "graphs/lesmis.graph": (77, 254, False, None),
    "graphs/foodweb-baydry.konect": (128, 2_137, True, 2_106),
    "mtx/chesapeake.mtx": (39, 170, False, None),
    "mtx/bips98_606.mtx.gz": (7_135, 34_738, True, None),
    "mtx/karate.mtx": (34, 78, False, None),
    "mtx/bcsstk13.mtx.gz": (2_003, 42_943, False, 40_940),
    "mtx/west0067.mtx": (67, 294, True, None),
    "mtx/lp_afiro.mtx": (78, 102, True, None),
    "mtx/cover.mtx": (7, 12, True, None),
    "mtx/skew_fp64.mtx": (6, 20, True, None),
    "mtx/skew_int32.mtx": (6, 20, True, None),
    "mtx/full.mtx": (3, 9, True, None),
    "mtx/full_symmetric.mtx": (4, 10, False, None),
    "mtx/GD01_b.mtx": (18, 37, True, None),
    "mtx/Ragusa16.mtx": (24, 81, True, None),
}


def test_no_file_is_left_out(data):
    found = {
        str(path.relative_to(data)) for folder in ("graphs", "mtx") for path in (data / folder).glob("*.*")
    }
    assert found <= set(COUNTS)


@pytest.mark.parametrize("name", COUNTS)
def test_counts_and_answers_with_and_without_each_reordering(data, caplog, name):
    graph, (*counts, simple) = gm.read(data / name), COUNTS[name]
    assert [graph.num_vertices, graph.num_edges, graph.directed] == counts
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    if simple:
        merged = gm.read(data / name, undirected=True, merge="min")
        assert merged.num_edges - gm.describe(merged)["loops"] == simple

    size, (src, dst) = graph.num_vertices, np.searchsorted(graph.ids, graph.edges())
    if not graph.directed:
        src, dst = np.r_[src, dst[src != dst]], np.r_[dst, src[src != dst]]
    matrix = sparse.csr_array(
        (np.ones(len(src)), (src.astype(np.int32), dst.astype(np.int32))), shape=(size, size)
    )
    source = int(np.bincount(src).argmax())
    depths = np.nan_to_num(csgraph.dijkstra(matrix, indices=source, unweighted=True), posinf=-1)
    parts = csgraph.connected_components(matrix, directed=False)[1]
    labels = graph.ids[np.unique(parts, return_index=True)[1]][parts]
    degrees, ranks = matrix.sum(axis=1), np.full(size, 1 / size)
    for _ in range(130):
        ranks = (
            0.85 * ((ranks / np.maximum(degrees, 1)) @ matrix + ranks[degrees == 0].sum() / size)
            + 0.15 / size
        )

    for prepared in [graph, *(gm.prepare(graph, step) for step in REORDERINGS)]:
        np.testing.assert_array_equal(gm.bfs(prepared, graph.ids[source]), depths)
        np.testing.assert_array_equal(gm.components(prepared), labels)
        assert np.abs(gm.pagerank(prepared) - ranks).sum() < 1e-6 * 0.85 / 0.15


@pytest.mark.parametrize("name", [name for name in COUNTS if name.startswith("mtx")])
def test_matrix_values_are_scipys(data, name):
    expected, found = (
        sparse.csr_array(scipy.io.mmread(data / name, spmatrix=False)),
        gm.read(data / name).to_scipy(),
    )
    rows, columns = expected.shape
    assert (found[:rows, -columns:] != expected).nnz == 0
