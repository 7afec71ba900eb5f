import gzip
import io
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from construct.built_graph import edge_entry, node_entry, parquet_data, write_inputs
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet
from scipy import sparse
from support import build_prepared, graph_cases

import graphmill as gm
from graphmill.errors import InputError
from graphmill.io.features import read_vertex_data

X = np.array([[1, 2], [3, 0], [5, 6]], np.float32)


@pytest.fixture
def graph():
    return gm.Graph.from_edges([30], [10], ids=[30, 10, 20])


@pytest.fixture
def features(file, graph):
    return lambda content: read_vertex_data(file(content, "features.bin"), graph, by_position=True)[0]


def read_features(path, graph):
    return read_vertex_data(path, graph)[0]


def saved(save, *arguments, **keywords):
    save(buffer := io.BytesIO(), *arguments, **keywords)
    return buffer.getvalue()


def npy(values):
    return saved(np.save, values)


def table(**columns):
    return saved(lambda buffer: parquet.write_table(pa.table(columns), buffer, row_group_size=2))


@pytest.mark.parametrize("values", [X, np.asfortranarray(X), X.astype(">f8"), X.astype(np.int8), X > 2])
def test_npy(features, values):
    np.testing.assert_array_equal(features(npy(values)), values, strict=True)
    np.testing.assert_array_equal(features(gzip.compress(npy(values))), values, strict=True)


def test_one_dimension_is_one_feature(features):
    assert features(npy([7.0, 8, np.inf])).tolist() == [[7], [8], [np.inf]]


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
def test_sparse_stays_sparse(features, layout):
    matrix = features(saved(sparse.save_npz, sparse.coo_matrix(X).asformat(layout)))
    assert isinstance(matrix, sparse.csr_array) and matrix.toarray().tolist() == X.tolist()


@pytest.mark.parametrize(
    "columns",
    [
        {"ID": [10, 20, 30], "b": [3, 5, 1], "a": [0.0, 6.0, 2.0]},
        {"x": [[3, 0], [5, 6], [1, 2]], "id": ["10", "20", "30"]},
        {"id": [10.0, 20.0, 30.0], "x": pa.array(X[[1, 2, 0]].tolist(), pa.list_(pa.float32(), 2))},
        {"id": [30, 10, 20], "x": pa.array(X.tolist(), pa.large_list(pa.float64()))},
    ],
)
def test_parquet_rows_are_matched_by_id(features, caplog, columns):
    assert features(table(**columns)).tolist() == X.tolist() and not caplog.text


def test_the_index_of_pandas_counts_only_as_the_id(features, caplog):
    frame = pd.DataFrame(X[[1, 2, 0]], columns=["a", "b"])
    for index in (pd.Index([10, 20, 30], name="Id"), pd.RangeIndex(10, 40, 10, name="id")):
        assert features(frame.set_axis(index).to_parquet()).tolist() == X.tolist() and not caplog.text
    for index in (pd.Index([9, 4, 7]), pd.Index(list("pqr"), name="row"), pd.RangeIndex(3)):
        assert features(frame.set_axis(index).to_parquet()).tolist() == X[[1, 2, 0]].tolist()


@pytest.mark.parametrize(
    ("ids", "content"),
    [
        (["u1", "u2", "u10"], npy(X)),
        (["u1", "u2", "u10"], saved(sparse.save_npz, sparse.csr_matrix(X))),
        *((ids, table(a=X[:, 0])) for ids in (["u1", "u2", "u10"], [2, 0, 1], [1, 2, 4])),
    ],
)
def test_rows_do_not_go_by_position_where_the_order_is_in_doubt(file, ids, content):
    assert read_features(file(content), gm.Graph.from_edges([], [], ids=[1, 2, 3])).shape[0] == 3
    with pytest.raises(InputError, match="Use Parquet with a column `id`"):
        read_features(file(content), gm.Graph.from_edges(ids[:1], ids[1:2], ids=ids))


@pytest.mark.parametrize(
    "content", [table(node=[2, 0, 1], a=X[:, 0]), pd.DataFrame({"a": X[:, 0]}, index=[2, 0, 1]).to_parquet()]
)
def test_a_table_that_names_its_rows_otherwise_does_not_go_by_position(file, content):
    with pytest.raises(InputError, match="it has no column id"):
        read_features(file(content), gm.Graph.from_edges([0, 1], [1, 2]))


@pytest.mark.parametrize("way", ["file", "store", "build"])
def test_an_array_does_not_go_by_ids_with_gaps_that_only_edges_gave(file, tmp_path, way):
    def graph(scale, listed=False):
        ends = {"src": [3 * scale, scale], "dst": [scale, 2 * scale]}
        path = file(table(**ends), "e.parquet")
        if way == "build":
            nodes = [node_entry("u", parquet_data("n.parquet"))] if listed else []
            edges = [edge_entry("u:to:u", parquet_data(path.name))]
            write_inputs(path.parent, {"n.parquet": {"id": [10, 20, 30]}}, nodes=nodes, edges=edges)
            gm.build(path.parent / "config.json", path := tmp_path / "built")
        elif listed:
            gm.write(gm.Graph.from_edges([30], [10], ids=[10, 20, 30]), path := tmp_path / "g.gm")
        elif way == "store":
            gm.write(gm.read(path), path := tmp_path / "g.gm")
        return gm.read(path)

    array = file(npy(X), "x.npy")
    with pytest.raises(InputError, match=r"the graph's have gaps.*belong to 10, 20, 30"):
        read_features(array, graph(10))
    assert read_vertex_data(array, graph(10), by_position=True)[0].tolist() == X.tolist()
    for certain in (graph(1), graph(10, listed=True)):
        assert read_features(array, certain).tolist() == X.tolist()


def test_a_data_set_with_gaps_takes_an_array_in_the_order_of_its_ids(file, tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHMILL_MIRROR", "none")
    file("30 10\n10 20\n", "tiny.txt")
    assert (
        read_features(file(npy(X), "x.npy"), gm.read("snap:tiny", data_dir=tmp_path)).tolist() == X.tolist()
    )


def test_a_frame_of_numbered_rows_needs_ids_that_count_up():
    graph, frame = gm.Graph.from_edges(["u2", "u10"], ["u10", "u1"]), pd.DataFrame(X)
    model = gm.gnn.random_model("gcn", 2)
    with pytest.raises(InputError, match="give them a column `id`"):
        model(graph, frame)
    assert np.array_equal(model(graph, frame.assign(id=graph.ids)[::-1]), model(graph, frame.to_numpy()))


def test_a_folder_of_parts(tmp_path, file, graph):
    file(table(id=[20], a=[True]), "0.parquet"), file(table(id=[10, 30], a=[True, False]), "1.parquet")
    assert read_features(tmp_path, graph).tolist() == [[False], [True], [True]]


def test_parts_keep_their_own_ranges_of_ids_and_their_folders_columns(tmp_path, graph):
    frame = pd.DataFrame({"a": [1, 2, 3]}, pd.RangeIndex(10, 40, 10, name="id"))
    for name, rows in {"b=7": frame.iloc[2:], "b=8": frame.iloc[:2]}.items():
        (tmp_path / name).mkdir()
        rows.to_parquet(tmp_path / name / "part.parquet")
    assert read_features(tmp_path, graph).tolist() == [[3, 7], [1, 8], [2, 8]]


@given(graph_cases(min_vertices=1), st.randoms())
def test_shuffled_rows_line_up_with_any_graph(tmp_path, case, rng):
    graph, _ = build_prepared(case)
    rows = rng.sample(range(graph.num_vertices), graph.num_vertices)
    (tmp_path / "x.parquet").write_bytes(table(id=graph.ids[rows], position=rows))
    assert read_features(tmp_path / "x.parquet", graph).ravel().tolist() == list(range(graph.num_vertices))


def csr(indices, indptr, shape=(3, 2)):
    arrays = {"indices": np.array(indices, int), "indptr": indptr, "data": np.ones(len(indices))}
    return saved(np.savez, format="csr", shape=shape, **arrays)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy(X.T), "it has 2 rows, but the graph has 3 vertices"),
        (npy(np.zeros((3, 2, 2))), r"not the shape \(3, 2, 2\)"),
        (npy(1.0), r"not the shape \(\)"),
        (npy(np.zeros((3, 0))), "no features"),
        (npy(X * 1j), "real numbers, not complex64"),
        (npy(["a", "b", "c"]), "real numbers"),
        (npy(np.array([None] * 3)), "[Oo]bject"),
        (npy(X)[:-1], "not a readable .npy file"),
        (npy(X)[:20], "not a readable .npy file"),
        (pickle.dumps(X), "this is a pickle"),
        (b"1,2\n3,4\n5,6\n", "features must be a .npy file"),
        (b"", "features must be a .npy file"),
        (saved(np.savez, x=X), "expected a SciPy sparse matrix, but it has x"),
        (csr([2], [0, 1, 1, 1]), "not a readable .npz"),
        (csr([], [0, 99, 0, 0]), "offsets do not rise"),
        (csr([0], [0, 1], (1, 2)), "it has 1 rows, but the graph has 3"),
        (csr([0], [0, 1, 1, 1])[:-30], "not a readable .npz"),
        (table(a=[1, 2]), "it has 2 rows, but the graph has 3 vertices"),
        (table(id=[10, 30], a=[1, 2]), "the id 20 has no row .*2 rows.*3 vertices"),
        (table(id=[10, 30, 30], a=[1, 2, 3]), "the id 30 has more than one row"),
        (table(id=[10, 20, 30, 40], a=[1, 2, 3, 4]), "the id 40 is not a vertex"),
        (table(id=["10", "020", "30"], a=[1, 2, 3]), "the id '020' is not a vertex"),
        (table(id=[10, None, 30], a=[1, 2, 3]), "no id in row 2"),
        (table(id=[10, 20, 30], ID=[1, 2, 3]), "2 columns called id"),
        (table(id=[10, 20, 30]), "no column of features"),
        (table(a=[1, 2, None]), "column 'a' has a null in row 3"),
        (table(a=[[1], None, [1]]), "column 'a' has a null in row 2"),
        (table(a=[[1, 1], [1, 1], [1, None]]), "column 'a' has a null in row 3"),
        (table(a=[[1, 2], [1], [1, 2, 3]]), "unequal length: 2 in row 1, 1 in row 2"),
        (table(a=[1, 2, 3], name=list("pqr")), "column 'name' holds string"),
        (table(a=[["p"]] * 3), "column 'a' holds string"),
        (table(a=[[1]] * 3, b=[1, 2, 3]), "'b' beside the list column 'a'"),
        (table(a=[1, 2, 3])[:-9], "cannot be read as Parquet"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_features(features, content, message):
    with pytest.raises(InputError, match=rf"features\.bin: .*{message}"):
        features(content)


def test_no_file(tmp_path, graph):
    with pytest.raises(InputError, match="no such file"):
        read_features(tmp_path / "x.npy", graph)
    with pytest.raises(InputError, match=r"regular file|holds no table"):
        read_features(tmp_path, graph)
