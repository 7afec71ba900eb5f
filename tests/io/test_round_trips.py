"""What graphmill writes it reads back as the same graph, or it stops before writing."""

import csv
import io
from collections import Counter

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

import graphmill as gm

WITH_COLUMNS = [".txt", ".csv", ".tsv", ".konect", ".parquet", ".gm"]
SUFFIXES = [*WITH_COLUMNS, ".e", ".npz", ".mtx", ".gr", ".graph"]
WORDS = ["-x", "=a", "'=a", "''=a", "@b c", "NA", "\\N", "007", "7", "7.0", "1e+05", "", " ", " a", "a ", "a"]
WORDS += [
    "#a",
    "% b",
    'd"e',
    "f,g",
    "h\ni",
    "j\r",
    "é\tk",
    "src",
    "dst",
    "(1, 2)",
    "{}",
    "\ufeffz",
    "0,5",
    "a/b",
]
NAMES = [
    "weight",
    "cost",
    "src",
    "source",
    "target",
    "Type",
    "n:int",
    "=n",
    " a b",
    "a\nb",
    "x,y",
    "note",
    "1",
]
VALUES = {
    "int64": st.integers(-(2**63), 2**63 - 1),
    "int8": st.integers(0, 3),
    "float64": st.floats(),
    "float32": st.floats(width=32),
    "bool": st.booleans(),
    "datetime64[s]": st.integers(0, 2**31),
    "object": st.sampled_from([*WORDS, "Undirected", None]),
}
ID_KINDS = [
    st.sampled_from(WORDS),
    st.sampled_from("abcdef"),
    st.integers(0, 6),
    st.integers(-(2**63), 2**63 - 1),
]


@st.composite
def graphs(draw, has_columns):
    ids = draw(
        st.lists(draw(st.sampled_from([*ID_KINDS, st.integers(2**63, 2**64 - 1)])), unique=True, max_size=6)
    )
    pairs = draw(st.lists(st.tuples(*[st.sampled_from(ids)] * 2), max_size=8)) if ids else []

    def column(values):
        return draw(st.lists(values, min_size=len(pairs), max_size=len(pairs)))

    weights = draw(st.sampled_from([None, st.integers(1, 9), st.floats(allow_nan=False)]))
    kinds = draw(
        st.dictionaries(st.sampled_from(NAMES), st.sampled_from(list(VALUES)), max_size=2 * has_columns)
    )
    columns = {name: np.array(column(VALUES[kind]), kind) for name, kind in kinds.items()}
    sources, targets = ([pair[end] for pair in pairs] for end in (0, 1))
    weights = None if weights is None else column(weights)
    graph = gm.Graph.from_edges(sources, targets, weights, ids, draw(st.booleans()), edge_columns=columns)
    return gm.prepare(graph, "reorder:random") if draw(st.booleans()) else graph


def content(graph):
    columns = [graph.edge_columns[name] for name in sorted(graph.edge_columns)]
    values = ([] if graph.weights is None else [graph.weights + 0.0]) + columns
    edges = Counter(
        ((u, v) if graph.directed else frozenset((u, v)), *(None if one != one else one for one in own))
        for u, v, *own in zip(*(part.tolist() for part in (*graph.edges(), *values)), strict=True)
    )
    return graph.directed, set(graph.ids.tolist()), sorted(graph.edge_columns), edges


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=120)
@given(data=st.data())
def test_any_graph_reads_back_the_same(tmp_path_factory, suffix, data):
    graph, folder = data.draw(graphs(suffix in WITH_COLUMNS)), tmp_path_factory.mktemp("round")
    if suffix == ".graph" and data.draw(st.booleans()):
        graph = graph.with_weights(None).to_undirected()
    try:
        gm.write(graph, folder / f"g{suffix}")
    except gm.OutputError as error:
        assert suffix in (".e", ".graph") and ".gm" in str(error) and not list(folder.iterdir())
    else:
        assert content(gm.read(folder / f"g{suffix}")) == content(graph)


@pytest.mark.parametrize("suffix", [".txt", ".csv", ".parquet"])
@settings(max_examples=30)
@given(graph=graphs(False))
def test_also_under_a_memory_limit(tmp_path, suffix, graph):
    gm.write(graph, tmp_path / f"g{suffix}")
    gm.write(gm.read(tmp_path / f"g{suffix}", memory_limit="64M"), tmp_path / "g.gm")
    assert content(gm.read(tmp_path / "g.gm")) == content(graph)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_what_a_format_cannot_hold_is_left_out_only_when_asked(cli, tmp_path, suffix):
    graph = gm.Graph.from_edges([1, 2], [2, 3], directed=False)
    gm.write(graph.with_columns(vertex={"age": [4, 5, 6]}, edge={"z": [1j, 2j]}), "in.gm")
    if suffix != ".gm":
        message = cli(f"convert in.gm out{suffix}", 2)
        assert all(word in message for word in ("'age'", "'z'", "(.gm)", "--lossy"))
        assert [path.name for path in tmp_path.iterdir()] == ["in.gm"]
    cli(f"convert in.gm out{suffix} --lossy")
    assert [end.tolist() for end in gm.read(f"out{suffix}").edges()] == [[1, 2], [2, 3]]


@given(graph=graphs(True))
def test_a_spreadsheet_finds_no_formula(tmp_path, graph):
    gm.write(graph, tmp_path / "g.csv")
    rows = csv.reader(io.StringIO((tmp_path / "g.csv").read_bytes().decode(), newline=""))
    for cell in (cell for row in rows for cell in row if cell[:1] in ("=", "-", "+", "@")):
        float(cell)


def test_an_ordinary_graph_is_a_plain_table(tmp_path):
    columns = {"year": [1999, 2000], "note": ["a, b", None], "share": [0.5, np.nan]}
    graph = gm.Graph.from_edges(["NA", "b7"], ["b7", "#c"], [1, 2.5], edge_columns=columns)
    gm.write(graph, tmp_path / "g.csv")
    assert (tmp_path / "g.csv").read_text().startswith("src,dst,weight,year,note,share\n")
    gm.write(graph.to_undirected(), tmp_path / "g.csv", lossy=True)
    assert (tmp_path / "g.csv").read_text().startswith("src,dst,")


def test_other_tools_skip_the_comments(tmp_path):
    graph = gm.Graph.from_edges([5, 7], [7, 9], ids=[5, 7, 9, *range(100, 300)], directed=False)
    for name in ("g.txt", "g.csv", "g.mtx"):
        gm.write(graph, tmp_path / name)
    assert list(nx.read_edgelist(tmp_path / "g.txt", nodetype=int).edges) == [(5, 7), (7, 9)]
    assert pd.read_csv(tmp_path / "g.csv", comment="#").values.tolist() == [[5, 7], [7, 9]]
    assert scipy.io.mmread(tmp_path / "g.mtx", spmatrix=False).nnz == 4
    assert max(map(len, (tmp_path / "g.mtx").read_text().splitlines())) < 200


@pytest.mark.parametrize(
    ("old", "new"), [("src,dst", "dst,src"), ("src,dst,a,b", "src,dst,b,a"), ("int8:a", "what:a")]
)
def test_a_file_that_no_longer_fits_its_comments_is_refused(tmp_path, old, new):
    graph = gm.Graph.from_edges([1], [2], directed=False, edge_columns={"a": np.int8([3]), "b": np.int8([4])})
    gm.write(graph, path := tmp_path / "g.csv")
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(gm.InputError, match="graphmill columns"):
        gm.read(path)
