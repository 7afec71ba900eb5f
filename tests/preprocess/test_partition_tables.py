"""Assignments as tables, written by us and by others."""

import numpy as np
import pyarrow as pa
import pytest
from partition_reference import typed_graph
from pyarrow import parquet

import graphmill as gm

PATH = gm.Graph.from_edges([10, 20, 30], [20, 30, 40])


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.parquet"])
@pytest.mark.parametrize("method", ["random", "random-edge"])
@pytest.mark.parametrize(
    "ids",
    [
        [5, -3, 2**62, 0],
        [2**64 - 1, 1, 2, 3],
        ["007", "7", "7.0", "8"],
        ["=1+1", "a,b", "# c", 'say "x"'],
        ["#a", "part", "id", "-"],
        ["1", "2", "3", "4"],
        "typed",
    ],
    ids=str,
)
def test_round_trip(ids, method, name, tmp_path):
    graph = (
        typed_graph() if ids == "typed" else gm.Graph.from_edges(ids * 2, (ids[1:] + ids[:1]) * 2, ids=ids)
    )
    result = gm.partition(graph, method, parts=3)
    result.write(tmp_path / name)
    again = gm.Partition.read(tmp_path / name, graph, parts=3)
    assert np.array_equal(again.assignment, result.assignment) and again.metrics == result.metrics
    assert again.step is None and again.kind == result.kind


@pytest.mark.parametrize(
    "text",
    [
        "id,part\n40,1\n10,0\n30,1\n20,2\n",
        "\ufeffPartition ID;Node ID;note\r\n\r\n0;10;a\r\n2;20;b\r\n;;\r\n1;30;c\r\n1;40;d",
        "The parts of a path\n\nID\tPart\n10\t0\n20\t2\n30\t1\n40\t1\n",
        "sep=;\nid;part\n10;0\n20;2\n30;1\n40;1\n",
        ',"id","part"\n0,10.0,0.0\n1,20.0,2.0\n2,30.0,1.0\n3,40.0,1.0\n',
        "# vertex part\n10 0\n20  2\n# more\n30 1\n40 1\n",
        "10,0\n20,2\n30,1\n40,1\n",
        "0\n2\n1\n1\n",
        "part\n0\n2\n1\n1\n",
    ],
)
def test_tables_as_people_save_them(text, file):
    result = gm.Partition.read(file(text, "parts.csv"), PATH)
    assert (result.assignment.tolist(), result.parts) == ([0, 2, 1, 1], 3)


def test_an_undirected_edge_may_be_given_either_way(file):
    path = file("source,target,part\n40,30,1\n10,20,0\n30,20,0\n", "parts.csv")
    assert gm.Partition.read(path, PATH.to_undirected()).assignment.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("id,part\n", "no part for 4 of the vertices, such as 10"),
        ("id,colour\n10,0\n", "line 1: it needs the columns id and part"),
        ("name,part\n10,0\n", "line 1: it needs the columns id and part"),
        ("id,part,block\n10,0,0\n", "2 columns could be 'part'"),
        ("10,20,0\n", "it needs the columns"),
        ("|\n", "it needs the columns"),
        ("id,part\n10,0\n20,one\n", "line 3: a part must be a 64-bit integer, not 'one'"),
        ("id,part\n10,0\n20,0.5\n", "line 3: a part must be"),
        ("id,part\n10,0\n20,\n", "line 3"),
        ("id,part\n10,0\n20,-1\n", "line 3: the part -1 is outside"),
        ("id,part\n10,0\n20,99999999999\n", r"line 3: the part 99999999999 is outside 0\.\.3"),
        ("id,part\n10,0\n\n25,1\n", "line 4: 25 is not a vertex"),
        ("id,part\n10,0\n20,1\n10,1\n", "line 4: the vertex 10 is listed twice"),
        ("id,part\n10,0\n20,1\n40,1\n", "no part for 1 of the vertices, such as 30"),
        ("0\n1\n1\n", "3 parts and no ids, but the graph has 4 vertices"),
        ("src,dst,part\n10,20,0\n30,20,0\n", "line 3: the graph has no edge.*from 30 to 20"),
        ("src,dst,part\n10,20,0\n10,20,1\n", "line 3: the graph has no edge, or no further one"),
        ("src,dst,part\n10,20,0\n", "no part for 2 of the graph's edges"),
        ("\0\0\1", "not UTF-8 text"),
    ],
)
def test_a_malformed_table(text, message, file):
    with pytest.raises(gm.InputError, match=rf"parts\.csv.*{message}"):
        gm.Partition.read(file(text, "parts.csv"), PATH)


def test_other_faults(file, tmp_path):
    parquet.write_table(pa.table({"id": [10, 20, 30, 40], "part": [0, None, 1, 1]}), tmp_path / "gap.parquet")
    for path, graph, options, message in [
        (tmp_path / "none.csv", PATH, {}, "No such file"),
        (tmp_path, PATH, {}, r"no partition\.json"),
        (file("id,part", "text.parquet"), PATH, {}, "cannot be read as Parquet"),
        (tmp_path / "gap.parquet", PATH, {}, "row 2"),
        (file("0\n1\n2\n2\n"), PATH, {"parts": 2}, r"line 3: the part 2 is outside 0\.\.1"),
        (file("0\n1\n2\n2\n"), PATH, {"parts": 5}, "cannot be split into 5"),
        (file("id,part\n0,0\n", "bare.csv"), typed_graph(), {}, "add the column type"),
    ]:
        with pytest.raises(gm.InputError, match=message):
            gm.Partition.read(path, graph, **options)


def test_parts_counted_from_one_are_refused_until_their_number_is_given(file):
    with pytest.raises(gm.InputError, match=r"parts count from 0.* parts=3"):
        gm.Partition.read(file("1\n1\n2\n2\n"), PATH)
    assert gm.Partition.read(file("1\n1\n2\n2\n"), PATH, parts=3).assignment.tolist() == [1, 1, 2, 2]


def test_a_table_grows_too(file):
    grown = gm.Partition.read(file("id,part\n10,0\n40,1\n"), PATH, extend=True)
    assert grown.assignment.tolist() == [0, 0, 1, 1]
