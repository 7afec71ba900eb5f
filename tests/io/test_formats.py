import errno
import gzip
import pickle
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
from pyarrow import parquet
from scipy import sparse
from support import assert_same_graph, edges_of, skewed_graph

import graphmill as gm

MTX = "%%MatrixMarket matrix coordinate "
KEEP_IDS = [".txt", ".csv", ".tsv", ".konect", ".parquet", ".e", ".npz", ".gm"]
NUMBERED = [".mtx", ".gr", ".graph"]


@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize("field", ["real", "integer", "complex"])
@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
def test_every_matrix_market_variant_agrees_with_scipy(tmp_path, dense, field, symmetry):
    random = np.random.default_rng(0)
    matrix = random.integers(-3, 4, (5, 5)) * {"integer": 1, "real": 0.37, "complex": 0.5 + 2j}[field]
    matrix = (
        matrix
        + {"general": 0, "symmetric": matrix.T, "skew-symmetric": -matrix.T, "hermitian": matrix.conj().T}[
            symmetry
        ]
    )
    scipy.io.mmwrite(tmp_path / "m.mtx", matrix if dense else sparse.coo_array(matrix), symmetry=symmetry)
    graph = gm.read(tmp_path / "m.mtx")
    if field == "complex":
        real, imag = (graph.with_weights(graph.edge_columns[part]).to_dense() for part in ("real", "imag"))
        np.testing.assert_array_equal(real + 1j * imag, matrix)
    else:
        np.testing.assert_array_equal(graph.to_dense(), matrix)
    assert graph.ids.tolist() == [1, 2, 3, 4, 5]


def test_one_entry_is_two_arcs_only_under_a_symmetric_header(read):
    assert read(MTX + "pattern general\n2 2 1\n1 2\n").num_arcs == 1
    assert read(MTX + "pattern symmetric\n2 2 1\n1 2\n").num_arcs == 2


@pytest.mark.parametrize("other", ["1", "1.5"])
def test_minus_zero_reads_alike_beside_integers_and_decimals(read, other):
    graph = read(f"%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 -0\n2 2 {other}\n", "g.mtx")
    assert str(graph.weights[0]) == "0.0"


def test_a_rectangular_matrix_is_bipartite(read):
    graph = read("%%matrixmarket MATRIX Array Real General\r\n% c\r\n\r\n1 2\r\n5\r\n0\r\n")
    assert (edges_of(graph), graph.vertex_columns["side"].tolist()) == ([(1, 2, 5), (1, 3, 0)], [0, 1, 1])


def test_metis_blank_lines_sizes_and_weights(read, tiny_blocks):
    graph = read("% c\n4 1\n\n 4 \n% c\n\n2\n\n", "g.graph")
    assert (graph.ids.tolist(), edges_of(graph), graph.directed) == ([1, 2, 3, 4], [(2, 4)], False)
    graph = read("2 1 111 2\n7 1 2 2 9\n8 3 4 1 9", "g.metis")
    assert edges_of(graph) == [(1, 2, 9)]
    assert {name: column.tolist() for name, column in graph.vertex_columns.items()} == {
        "size": [7, 8],
        "weight": [[1, 2], [3, 4]],
    }


def test_both_gr_formats_are_told_by_content(read):
    roads = read("c hello\np sp 3 2\nc more\na 2 1 7\na 2 1 8\n")
    assert (roads.num_vertices, edges_of(roads), roads.directed) == (3, [(2, 1, 7), (2, 1, 8)], True)
    for content in ("p tw 3 1\n2 1\n", "p edge 3 1\ne 2 1\n"):
        plain = read(content)
        assert (plain.num_vertices, edges_of(plain), plain.directed) == (3, [(1, 2)], False)


def test_graphalytics_reads_its_three_files(file):
    vertices, edges = file(gzip.compress(b"5\n9\n7"), "g.v.gz"), file("5 7 0.5\n", "g.e")
    assert gm.read(edges).directed
    file("graph.g.directed = false\n", "g.properties")
    graph = gm.read(vertices)
    assert (graph.ids.tolist(), edges_of(graph), graph.directed) == ([5, 9, 7], [(5, 7, 0.5)], False)
    with pytest.raises(gm.InputError, match=r"g\.e, line 3: vertex 8 is not in g\.v"):
        gm.read(file("5 7\n\n5 8\n", "g.e"))


def test_adjacency_lists(read):
    graph = read("# c\n1 2 3\n4\n3 1", "g.adjlist")
    assert (graph.ids.tolist(), edges_of(graph)) == ([1, 2, 3, 4], [(1, 2), (1, 3), (3, 1)])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.mtx", MTX + "pattern general\n2 2 2\n1 2\n0 1\n", "line 4: the row '0' is outside 1..2"),
        ("g.mtx", MTX + "pattern general\n2 3 1\n1 4\n", "line 3: the column '4' is outside 1..3"),
        ("g.mtx", MTX + "pattern general\n2 2 3\n1 2\n", "line 3: the file ends after 1 of the 3"),
        ("g.mtx", MTX + "pattern general\n2 2 1\n1 2\n2 1\n", "line 4: there are more than the 1"),
        ("g.mtx", MTX + "real general\n2 2 1\n1 2\n", "line 3: expected 3 fields"),
        ("g.mtx", MTX + "real general\n2 2 1\n1.5 2 1\n", "line 3: the row must be"),
        ("g.mtx", MTX + "real symmetric\n2 3 0\n", "line 2: .*must be square"),
        ("g.mtx", MTX + "real upper\n2 2 0\n", "line 1: .*'upper'"),
        ("g.mtx", MTX + "real general\n-2 2 0\n", "line 2: expected a header"),
        ("g.mtx", "2 2 1\n1 2\n", "line 1: expected `%%MatrixMarket"),
        ("g.mtx", MTX + f"pattern general\n{10**12} {10**12} 1\n1 2\n", "line 2: .*GiB of memory"),
        ("g.mtx", MTX + f"pattern general\n2 2 {10**12}\n1 2\n", "line 2: .*GiB of memory"),
        ("g.graph", f"{10**12} 1\n2\n1\n", "line 1: .*GiB of memory"),
        ("g.gr", f"p tw {10**12} 1\n1 2\n", "line 1: .*GiB of memory"),
        ("g.graph", "2 1\n2\n0\n", "line 3: vertex '0' is outside 1..2"),
        ("g.graph", "3 1\n2\n1\n", "line 3: the file ends after 2 of the 3 vertices"),
        ("g.graph", "2 1\n2\n1\n\n1\n", "line 5: there are more than the 2"),
        ("g.graph", "2 5\n2\n1\n", "line 1: the header declares 5 edges, but there are 1"),
        ("g.graph", "3 1\n2\n1\n1\n", "line 4: vertex 3 lists 1, but line 2 does not list it back"),
        ("g.graph", "2 1 1\n2 5\n1 6\n", "line 2: .*with the same weight"),
        ("g.graph", "2 1 1\n2\n1\n", "line 2: 1 numbers do not fit the fmt"),
        ("g.gr", "p sp 2 1\nv 1 2 3\n", "line 2: an edge's line must begin with `a`"),
        ("g.gr", "p tw 2 2\n1 2\n", "line 2: the file ends after 1 of the 2"),
        ("g.gr", "1 2\n", "line 1: expected a header"),
        ("g.e", "1 2\n", "g.v is not beside it"),
        ("g.npz", "1 2\n", "not a readable .npz"),
        ("g.parquet", "1 2\n", "cannot be read as Parquet"),
    ],
)
def test_a_broken_file_names_its_line(read, name, content, message):
    with pytest.raises(gm.InputError, match=f"{name}.*{message}"):
        read(content, name)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_npz_goes_both_ways_with_scipy(tmp_path, layout):
    matrix = sparse.random_array((9, 9), density=0.3, format=layout, rng=0)
    sparse.save_npz(tmp_path / "in.npz", matrix)
    gm.write(gm.read(tmp_path / "in.npz"), tmp_path / "out.npz")
    assert (sparse.load_npz(tmp_path / "out.npz") != matrix).nnz == 0


def test_npz_edge_arrays_keep_a_vertex_that_only_features_mention(tmp_path):
    np.savez(tmp_path / "g.npz", edge_index=[[0], [1]], x=np.eye(3))
    assert gm.read(tmp_path / "g.npz").num_vertices == 3
    np.savez(tmp_path / "g.npz", src=["a"], dst=["b"], weight=[2])
    assert edges_of(gm.read(tmp_path / "g.npz")) == [("a", "b", 2)]


def test_npz_is_never_unpickled_and_its_indices_are_checked(tmp_path, monkeypatch):
    np.savez(tmp_path / "a.npz", src=np.array([{}]), dst=[1])
    np.savez(tmp_path / "b.npz", format="csr", shape=[1, 1], indptr=[0, 1], indices=[9], data=[1])
    monkeypatch.setattr(pickle, "load", lambda *_, **__: pytest.fail("unpickled"))
    for name, message in [("a.npz", "not a readable"), ("b.npz", "outside 0..0")]:
        with pytest.raises(gm.InputError, match=message):
            gm.read(tmp_path / name)


def test_parquet_columns_parts_and_nulls(tmp_path):
    for part in (0, 1):
        table = pa.table({"Weight": [0.5], "target": [2**53 + 1], "source": [2**53 - part]})
        parquet.write_table(table, tmp_path / f"part-{part}.parquet")
    assert sorted(edges_of(gm.read(tmp_path))) == [(2**53 - 1, 2**53 + 1, 0.5), (2**53, 2**53 + 1, 0.5)]
    parquet.write_table(pa.table({"src": [1, None], "dst": [2, 3]}), tmp_path / "nulls")
    with pytest.raises(gm.InputError, match="nulls: column 'src' has no id in row 2"):
        gm.read(tmp_path / "nulls")


@pytest.mark.parametrize("suffix", NUMBERED + KEEP_IDS)
@pytest.mark.parametrize("compression", ["", ".gz", ".bz2", ".xz", ".zst"])
def test_every_format_and_compression_round_trips(tmp_path, suffix, compression):
    graph = gm.Graph.from_edges([1, 1, 2], [2, 3, 3], [4, 5, 2**40], directed=False)
    gm.write(graph, tmp_path / f"g{suffix}{compression}")
    assert_same_graph(gm.read(tmp_path / f"g{suffix}{compression}"), graph)


@pytest.mark.parametrize("suffix", NUMBERED + KEEP_IDS)
@pytest.mark.parametrize("size", [0, 1, 3])
def test_graphs_with_no_edges_are_written_everywhere(tmp_path, suffix, size):
    gm.write(gm.Graph.from_edges([], [], ids=range(1, size + 1), directed=False), tmp_path / f"g{suffix}")
    assert gm.read(tmp_path / f"g{suffix}").ids.tolist() == list(range(1, size + 1))


@pytest.mark.parametrize("suffix", [*NUMBERED, ".txt", ".csv", ".parquet"])
def test_a_reordered_graph_is_written_in_its_order_with_an_id_map(tmp_path, suffix):
    graph = skewed_graph(False, 60, 200).to_undirected(merge="min").drop_isolated()
    reordered = gm.prepare(graph, "reorder:degree")
    gm.write(reordered, tmp_path / f"g{suffix}", lossy=True)
    table = pd.read_csv(tmp_path / f"g{suffix}.ids.csv")
    assert table["id"].tolist() == graph.ids[reordered.order].tolist()
    id_of = dict(zip(table["vertex"], table["id"], strict=True))
    back = {(frozenset((id_of[u], id_of[v])), w) for u, v, w in edges_of(gm.read(tmp_path / f"g{suffix}"))}
    assert back == {(frozenset((u, v)), w) for u, v, w in edges_of(graph) if u != v or suffix != ".graph"}


def test_scipy_reads_our_matrix_market(tmp_path):
    for directed in (True, False):
        graph = skewed_graph(directed, 50, 300)
        graph = graph.with_weights(graph.weights / 8)
        gm.write(graph, tmp_path / "g.mtx")
        np.testing.assert_array_equal(
            scipy.io.mmread(tmp_path / "g.mtx", spmatrix=False).toarray(), graph.to_dense()
        )


@pytest.mark.parametrize("suffix", [".txt", ".csv", ".tsv", ".konect"])
def test_awkward_text_ids_round_trip(tmp_path, suffix):
    ids = ["#a", "% b", " c ", 'd"e', "f,g", "h\ni", "007", "src", "é\tj"]
    graph = gm.Graph.from_edges(ids, ids[::-1])
    gm.write(graph, tmp_path / f"g{suffix}")
    assert sorted(edges_of(gm.read(tmp_path / f"g{suffix}"))) == sorted(edges_of(graph))


def test_formulas_are_escaped_for_spreadsheets(tmp_path, caplog):
    graph = gm.Graph.from_edges(["=1+1", "@SUM(A1)"], ["@bob", "-5"])
    gm.write(graph, tmp_path / "g.csv")
    assert pd.read_csv(tmp_path / "g.csv", comment="#")["src"].tolist() == ["'=1+1", "'@SUM(A1)"]
    assert_same_graph(gm.read(tmp_path / "g.csv"), graph)
    assert "before 2 values" in caplog.text
    gm.write(graph, tmp_path / "g.csv", escape_formulas=False)
    assert_same_graph(gm.read(tmp_path / "g.csv"), graph)


def test_what_cannot_be_written_is_refused_and_leaves_nothing(tmp_path, file):
    source = file("1 2 0.5\n")
    graph = gm.read(source)
    for written, name, message in [
        (graph, "graph.txt", "is an input"),
        (graph, "g.graph", "to_undirected"),
        (graph.to_undirected(merge="min"), "g.graph", "whole weights"),
        (graph.with_columns(edge={"x": [[1, 2]]}), "g.csv", "cannot hold the edge columns 'x'"),
        (graph, "g.what", "gives no format"),
        (graph, "missing/g.csv", "no folder"),
    ]:
        with pytest.raises(gm.OutputError, match=message):
            gm.write(written, tmp_path / name)
    assert (list(tmp_path.iterdir()), source.read_text()) == ([source], "1 2 0.5\n")


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_earlier_file_whole(tmp_path, monkeypatch, failure):
    gm.write(gm.grid(2), tmp_path / "g.gm")

    def fail(_descriptor):
        raise failure

    monkeypatch.setattr("os.fsync", fail)
    with pytest.raises((gm.OutputError, KeyboardInterrupt)):
        gm.write(gm.grid(5), tmp_path / "g.gm")
    assert [path.name for path in tmp_path.iterdir()] == ["g.gm"]
    assert gm.read(tmp_path / "g.gm").num_vertices == 4


@pytest.mark.parametrize("name", ["directed", "edge_index"])
def test_a_member_of_an_npz_that_is_no_array_is_refused(tmp_path, name):
    np.savez(tmp_path / "g.npz", src=[0], dst=[1])
    with zipfile.ZipFile(tmp_path / "g.npz", "a") as archive:
        archive.writestr(f"{name}.npy", "False")
    with pytest.raises(gm.InputError, match=f"g.npz: its member '{name}' is not a NumPy array"):
        gm.read(tmp_path / "g.npz")


def test_a_file_from_torch_save_is_named_as_one(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.pt", "w") as archive:
        archive.writestr("data/data.pkl", b"")
    with pytest.raises(gm.InputError, match=r"a PyTorch file.*from_pyg"):
        gm.read(tmp_path / "data.pt")


def test_other_objects_and_swapped_arguments_get_advice():
    graph = gm.Graph.from_edges([0], [1])
    with pytest.raises(gm.InputError, match="the order of the arguments"):
        gm.write("a.gm", graph)
    with pytest.raises(gm.InputError, match="from_scipy"):
        gm.read(graph.to_scipy())
