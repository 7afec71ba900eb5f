"""The citation sets: by name, by path, and from files that are damaged or hostile."""

import collections
import gzip
import os
import pickle
import random
import shutil
import struct
import sys
import zipfile

import numpy as np
import pytest
from planetoid_fixture import write_planetoid
from scipy import sparse
from support import assert_same_graph, edges_of, run_python

import graphmill as gm
from graphmill.errors import InputError, LimitError, OutputError
from graphmill.io.datasets.archives import unpack
from graphmill.runtime.cache import cache_folder as kernel_folder

COLUMNS = ["x", "y", "train_mask", "val_mask", "test_mask"]


@pytest.fixture(autouse=True)
def _offline(monkeypatch, tmp_path):
    monkeypatch.setenv("GRAPHMILL_MIRROR", "none")
    monkeypatch.delenv("GRAPHMILL_DATA", raising=False)
    kernel_folder()  # settled now, so that only data sets go to the new cache
    monkeypatch.setenv("GRAPHMILL_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")


def small(folder, name="cora", vertices=60):
    return write_planetoid(folder, name, vertices=vertices, features=8, gaps=2)


def test_planetoid_files_give_the_graph_that_was_written(tmp_path):
    expected = write_planetoid(tmp_path, "citeseer")
    graph = gm.read("CiteSeer", data_dir=tmp_path)
    assert not graph.directed and graph.ids.tolist() == list(range(800))
    assert edges_of(graph) == expected.edges
    assert list(graph.vertex_columns) == COLUMNS
    for name in COLUMNS:
        np.testing.assert_array_equal(graph.vertex_columns[name], getattr(expected, name), strict=True)
    merged = expected.entries - expected.loops - len(expected.edges)
    assert graph.history[1].counts == {"dropped_loops": expected.loops, "merged_edges": merged}
    built = gm.Graph.from_edges(*zip(*expected.edges, strict=True), ids=range(800), directed=False)
    np.testing.assert_array_equal(graph.to_csr()[1], built.to_csr()[1], strict=True)


@pytest.mark.parametrize("layout", ["", "planetoid", "Cora/raw", "Planetoid/Cora/raw", "cora/Cora/raw"])
def test_the_usual_layouts_are_found_and_left_alone(tmp_path, monkeypatch, layout):
    small(tmp_path / "data" / layout)
    before = sorted(tmp_path.rglob("*"))
    monkeypatch.setenv("GRAPHMILL_DATA", str(tmp_path / "data"))
    assert gm.read("CORA").num_vertices == 60
    assert sorted(tmp_path.rglob("*")) == before


def test_the_argument_comes_before_the_variable(tmp_path, monkeypatch):
    small(tmp_path / "one"), small(tmp_path / "two", vertices=80)
    monkeypatch.setenv("GRAPHMILL_DATA", str(tmp_path / "one"))
    assert gm.read("cora", data_dir=tmp_path / "two").num_vertices == 80
    with pytest.raises(InputError, match=r"typo: the data folder is not there.*ind\.cora\.x"):
        gm.read("cora", data_dir=tmp_path / "typo")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have cache folders of their own")
@pytest.mark.parametrize(("variable", "below"), [("XDG_CACHE_HOME", ""), ("HOME", ".cache")])
def test_the_users_cache_folder_is_searched(tmp_path, monkeypatch, variable, below):
    small(tmp_path / below / "graphmill" / "datasets" / "planetoid")
    monkeypatch.delenv("GRAPHMILL_CACHE_DIR")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv(variable, str(tmp_path))
    assert gm.read("cora").num_vertices == 60


def test_a_file_of_that_name_wins(tmp_path, file):
    small(tmp_path)
    file("1 2\n", "here/cora")
    assert edges_of(gm.read("cora", data_dir=tmp_path)) == [(1, 2)]


def test_a_folder_of_that_name(tmp_path, caplog):
    small(tmp_path / "data")
    os.mkdir("cora")
    assert gm.read("cora", data_dir=tmp_path / "data").num_vertices == 60
    with pytest.raises(InputError, match="cora is not on this machine"):
        gm.read("cora")
    small("cora/raw", vertices=80)
    assert gm.read("cora").num_vertices == 80 and not caplog.text
    with pytest.raises(InputError, match=r"write \./cora for this folder, or (.*) for the data set") as error:
        gm.read("cora", data_dir=tmp_path / "data")
    assert (
        gm.read(str(error.value).partition(", or ")[2].removesuffix(" for the data set")).num_vertices == 60
    )
    assert gm.read("./cora", data_dir=tmp_path / "data").num_vertices == 80
    gm.write(gm.Graph.from_edges([1], [2]), "cora/part.parquet")
    assert edges_of(gm.read("cora", data_dir=tmp_path / "data")) == [(1, 2)]


def test_by_path_and_every_file_is_protected(tmp_path):
    small(tmp_path / "set", "mine")
    graph = gm.read(tmp_path / "set")
    for path in (tmp_path / "set").iterdir():
        assert_same_graph(gm.read(path), graph)
        with pytest.raises(OutputError, match="is an input"):
            gm.write(graph, path, format="store")
    small(tmp_path / "set", "other")
    with pytest.raises(InputError, match="several data sets"):
        gm.read(tmp_path / "set")


def test_a_metis_file_with_such_a_name_is_still_metis(read):
    assert edges_of(read("2 1\n2\n1\n", "ind.mesh.graph")) == [(1, 2)]


def test_a_missing_file_is_named(tmp_path):
    small(tmp_path)
    (tmp_path / "ind.cora.ty").unlink()
    for source in ("cora", tmp_path / "ind.cora.graph"):
        with pytest.raises(InputError, match=r"lacks ind\.cora\.ty"):
            gm.read(source, data_dir=tmp_path)


def test_loading_imports_nothing_heavy_and_needs_no_kernel(tmp_path):
    small(tmp_path)
    script = (
        "import sys, graphmill as gm; print(gm.read('cora').num_vertices);"
        "print([name for name in ('scipy.sparse', 'pyarrow', 'filelock', 'requests') if name in sys.modules])"
    )
    env = {"GRAPHMILL_DATA": str(tmp_path), "GRAPHMILL_CACHE_DIR": str(tmp_path / "empty")}
    assert run_python("-c", script, env=env).stdout == "60\n[]\n"
    assert not list(tmp_path.rglob("*.kernel"))


class Reduces:
    def __init__(self, *reduction):
        self.reduction = reduction

    def __reduce__(self):
        return self.reduction


def altered(**attributes):
    matrix = sparse.csr_matrix(np.eye(45, 8, dtype=np.float32))
    vars(matrix).update(attributes)
    return matrix


RECONSTRUCT = np.empty(0).__reduce__()[:2]


@pytest.mark.parametrize(
    ("part", "content", "message"),
    [
        ("x", Reduces(os.mkdir, ("ran",)), "asks for '.*mkdir'.*nothing in it was run"),
        ("graph", {0: [Reduces(open, ("ran", "w"))]}, "asks for '.*open'"),
        ("y", np.array([[1, None]]), "other than plain numbers"),
        ("y", np.zeros((2, 2), "i4,i4"), "other than plain numbers"),
        ("y", Reduces(np.ndarray, ((2**30, 2**30),)), "expected a NumPy array"),
        ("y", Reduces(*RECONSTRUCT, (1, (2**30, 2**30), np.dtype("f4"), False, b"")), "does not fill"),
        ("y", np.zeros(4), "2 dimensions"),
        ("ty", np.zeros((3, 4)), r"its shape is \(3, 4\), but the others call for \(13, 4\)"),
        ("allx", altered(indices=np.full(8, 8)), r"column index outside 0\.\.7"),
        ("allx", altered(indices=np.full(8, -1)), r"column index outside 0\.\.7"),
        ("allx", altered(indptr=np.array([0, 8, 2, *[8] * 43])), "offsets must rise"),
        ("allx", altered(_shape=(2**30, 8)), "do not match its shape"),
        ("graph", {0: [60]}, r"vertex 60, outside 0\.\.59"),
        ("graph", {-1: [0]}, "vertex -1"),
        ("graph", {0: ["1"]}, "not an integer"),
        ("graph", {((0,),): [1]}, "neither an integer nor text"),
        ("graph", dict.fromkeys(range(999), [0] * 999), "repeats one list"),
        ("graph", [[1]], "dictionary of neighbour lists"),
        ("graph", b"\x80\x02Nr" + struct.pack("<I", 2**32 - 1) + b".", "dictionary of neighbour lists"),
        ("graph", b"\x80\x05\x96" + struct.pack("<Q", 2**60), "instruction 0x96"),
        ("graph", b"<html>", "not a Planetoid pickle"),
        ("graph", b"", "cut short"),
        ("test.index", b"50\n\n4x\n", "line 3: expected a vertex"),
        ("test.index", b"44\n", "line 1: expected a vertex from 45 on"),
        ("test.index", b"50\n50\n", "vertex 50 is listed more than once"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_error_and_runs_nothing(tmp_path, part, content, message):
    small(tmp_path)
    content = content if isinstance(content, bytes) else pickle.dumps(content, protocol=4)
    (tmp_path / f"ind.cora.{part}").write_bytes(content)
    with pytest.raises(InputError, match=rf"ind\.cora\.{part}.*{message}"):
        gm.read("cora", data_dir=tmp_path)
    assert not os.listdir()


def test_small_files_cannot_ask_for_much_memory(tmp_path):
    small(tmp_path / "long"), small(tmp_path / "wide")
    (tmp_path / "long/ind.cora.test.index").write_text("\n".join(map(str, [*range(45, 57), 10**7])))
    for path in (tmp_path / "wide").glob("*.*x"):
        if path.suffix != ".index":
            matrix = pickle.loads(path.read_bytes())
            matrix.resize(matrix.shape[0], 10**7)
            path.write_bytes(pickle.dumps(matrix, protocol=4))
    for folder in ("long", "wide"):
        with pytest.raises(LimitError, match="far more than files of this size"):
            gm.read(tmp_path / folder)


def test_damage_anywhere_gives_a_graph_or_an_error(tmp_path):
    small(tmp_path)
    rng, outcomes = random.Random(0), collections.Counter()
    for part in ("allx", "ty", "graph"):
        path = tmp_path / f"ind.cora.{part}"
        whole = path.read_bytes()
        for _ in range(80):
            damaged = bytearray(whole)
            damaged[rng.randrange(len(whole))] = rng.randrange(256)
            path.write_bytes(damaged)
            try:
                outcomes[gm.read(tmp_path).num_vertices] += 1
            except InputError:
                outcomes["error"] += 1
        path.write_bytes(whole)
    assert set(outcomes) == {60, "error"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fixture", "Cora", "CiteSeer", "PubMed"])
def test_planetoid_agrees_with_pyg(request, tmp_path, name):
    from torch_geometric.io import read_planetoid_data  # the loader of Planetoid, less its download

    if name == "fixture":
        name = "CiteSeer"
        write_planetoid(tmp_path, "citeseer")
    else:
        for path in (request.getfixturevalue("data") / "planetoid").glob(f"ind.{name.lower()}.*"):
            shutil.copy(path, tmp_path)
    theirs, graph = read_planetoid_data(str(tmp_path), name), gm.read(name, data_dir=tmp_path)
    np.testing.assert_array_equal(np.stack(graph.to_coo()[1::-1]), theirs.edge_index)
    ours = dict(graph.vertex_columns)
    assert not ours["x"][ours["y"] < 0].any()
    ours["y"] = ours["y"].clip(0)  # PyG labels the gaps 0
    for column in COLUMNS:
        np.testing.assert_array_equal(ours[column], theirs[column].numpy(), strict=True)


@pytest.mark.parametrize(
    ("name", "shape", "edges", "unlabelled"),
    [
        ("cora", (2708, 1433), 5278, 0),
        ("citeseer", (3327, 3703), 4552, 15),
        ("pubmed", (19717, 500), 44324, 0),
    ],
)
def test_the_real_sets_have_their_published_sizes(data, name, shape, edges, unlabelled):
    graph = gm.read(name, data_dir=data)
    columns = graph.vertex_columns
    assert (columns["x"].shape, graph.num_edges, (columns["y"] < 0).sum()) == (shape, edges, unlabelled)


CONTENT = "35\t0\t1\tTheory\r\n7\t1\t0.5\tCase Based\r\n\r\n12\t0\t0\tTheory\r\n"


@pytest.mark.parametrize("source", ["set", "set/papers.content.gz", "set/papers.cites"])
def test_linqs(tmp_path, file, source):
    (tmp_path / "set").mkdir()
    file(gzip.compress(CONTENT.encode("utf-8-sig")), "set/papers.content.gz")
    cites = file("35\t7\n35\t12\n7\t7\n", "set/papers.cites")
    graph = gm.read(tmp_path / source, format="linqs" if source.endswith("cites") else None)
    assert graph.directed and graph.ids.tolist() == [35, 7, 12]
    assert edges_of(graph) == [(7, 35), (7, 7), (12, 35)]
    assert {name: column.tolist() for name, column in graph.vertex_columns.items()} == {
        "x": [[0, 1], [1, 0.5], [0, 0]],
        "y": [1, 0, 1],
        "class_name": ["Theory", "Case Based", "Theory"],
    }
    with pytest.raises(OutputError, match="is an input"):
        gm.write(graph, cites, format="store")


@pytest.mark.parametrize("stranger", ["gone99", "99"])
def test_linqs_keeps_dangling_citations(read, file, caplog, tiny_blocks, stranger):
    file(f"{stranger} 7\n35 7\n", "a.cites")
    graph = read(CONTENT, "a.content", id_type="auto" if stranger.isdigit() else "text")
    assert list(map(str, graph.ids)) == ["35", "7", "12", stranger] and graph.num_edges == 2
    assert [column.tolist()[-1] for column in graph.vertex_columns.values()] == [[0, 0], -1, None]
    assert graph.history[1].counts == {"added_vertices": 1} and "names 1 paper" in caplog.text


def test_linqs_with_text_ids(read, file):
    file("100\tsmith98\n", "a.cites")
    assert edges_of(read("smith98 1 AI\n100 0 DB\njones01 1 AI\n", "a.content")) == [("smith98", "100")]


def test_linqs_refuses_classes_that_look_alike(read, file):
    file("1 2\n", "a.cites")
    with pytest.raises(gm.InputError, match="'AI' and 'ai'"):
        read("1 1 ai\n2 0 AI\n", "a.content")


def test_a_cites_file_alone_also_leads_from_the_citing_paper(read):
    assert edges_of(read("35\t7\n", "a.cites")) == [(7, 35)]
    assert edges_of(read("35\t7\n", "a.cites", source_column=1)) == [(35, 7)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1\t0\t1\tA\n2\t0\tA\n", "line 2: expected 4 fields"),
        ("1\t0\tA\n2\tx\tA\n", "line 2: a feature 'x' is not a number"),
        ("1\t0\tA\n1\t0\tA\n", "lists 1 more than once"),
        ("1\t0\t3\t\n2\t1\t4\t\n", "the class, is empty on every line"),
        ("", "expected lines of an id"),
    ],
)
def test_bad_linqs_content(read, file, content, message):
    file("1 2\n", "a.cites")
    with pytest.raises(InputError, match=rf"a\.content.*{message}"):
        read(content, "a.content")


def test_the_two_forms_of_cora_are_one_graph(data):
    linqs, planetoid = gm.read(data / "planetoid/cora"), gm.read("cora", data_dir=data)
    assert linqs.num_edges == 5429 and linqs.degrees("in")[linqs.positions([35])] == 166

    def profile(graph):
        words = map(bytes, graph.vertex_columns["x"])
        return sorted(zip(graph.degrees().tolist(), words, strict=True))

    assert profile(linqs.to_undirected()) == profile(planetoid)


def test_a_zip_with_a_damaged_name_is_refused(tmp_path):
    path = tmp_path / "g.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("é/edges.txt", "1 2\n")
    path.write_bytes(path.read_bytes().replace("é".encode(), b"\xc6x"))
    with pytest.raises(gm.InputError, match="cut short or damaged"):
        unpack(path, ("edges.txt",), tmp_path / "cache")
