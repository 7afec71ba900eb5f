"""What `build` makes of good tables."""

import json
import random
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from construct.built_graph import Built, csv_data, edge_entry, feature, node_entry, parquet_data, write_inputs
from support import run_python

import graphmill as gm

EXAMPLES = Path(__file__).parents[2] / "examples"
BUYS = "user:buys:item"


@pytest.fixture
def build(tmp_path):
    def run(files, nodes=(), edges=None, **options):
        edges = edges or [edge_entry(BUYS, csv_data("e.csv"))]
        folder = write_inputs(tmp_path / "in", files, nodes=list(nodes), edges=edges)
        report = gm.build(folder / "config.json", tmp_path / "out", **options)
        built = Built(report.output)
        built.check_layout()
        assert report.nodes == built.metadata["graph_info"]["num_nodes_ntype"]
        assert report.edges == built.metadata["graph_info"]["num_edges_etype"]
        return built

    return run


@pytest.mark.parametrize("parts", [None, 4])
def test_listed_nodes_and_edges_keep_their_order_and_inferred_nodes_are_sorted(
    build, threads, monkeypatch, parts
):
    monkeypatch.setattr("graphmill.construct.tables.csv.BLOCK_BYTES", 200)
    draw = random.Random(0)
    users = [f"u{n}" for n in draw.sample(range(100), 100)]
    pairs = [(draw.choice(users), draw.choice(["7", "007", "8.0", "a", "10", "é", "Z"])) for _ in range(300)]
    files = {"n.csv": "\n".join(["id", *users]), "e.csv": "\n".join(["src,dst", *map(",".join, pairs)])}
    built = build(
        files, [node_entry("user", csv_data("n.csv"))], parts=parts, reverse_edges=True, strict=True
    )
    assert (built.ids("user"), built.ids("item")) == (users, sorted({item for _, item in pairs}))
    assert built.edges(BUYS) == pairs
    assert built.edges("item:buys-rev:user") == [pair[::-1] for pair in pairs]
    assert len(built.metadata["edges"][BUYS]["data"]) == (parts or 1)


def test_reverse_edges_are_not_added_unasked(build):
    assert build({"e.csv": "src,dst\na,b\n"}).metadata["edge_type"] == [BUYS]


def test_a_homogeneous_graph_repeats_its_edges_flipped(build):
    edges = [edge_entry("user:knows:user", csv_data("e.csv"), features=[feature("w")])]
    built = build({"e.csv": "src,dst,w\nb,a,1\nc,c,2\n"}, edges=edges, reverse_edges=True, parts=3)
    assert built.edges("_N:_E:_N") == [("b", "a"), ("c", "c"), ("a", "b"), ("c", "c")]
    assert built.column("_N:_E:_N", "w") == [1, 2, 1, 2]


@pytest.mark.parametrize(
    ("ids", "ends", "expected", "kind"),
    [
        (pa.array([9, 7], pa.int32()), ["007", "9.0"], [7, 9], pa.int32()),
        ([2**53 + 1, 2**53], [str(2**53), str(2**53 + 1)], [2**53, 2**53 + 1], pa.int64()),
        (["x", "007"], [7], ["007"], pa.string()),
        (["007", "7"], [7], ["7"], pa.string()),
        ([9.0, 7.0], [7], [7], pa.int64()),
        (None, pa.array([10, 9, -1], pa.int16()), [10, 9, -1], pa.int16()),
    ],
)
def test_ids_of_different_types_meet(build, ids, ends, expected, kind):
    files = {"n.pq": {"id": ids or []}, "e.pq": {"src": ends, "dst": ["i"] * len(ends)}}
    nodes = [] if ids is None else [node_entry("user", parquet_data("n.pq"))]
    built = build(files, nodes, [edge_entry(BUYS, parquet_data("e.pq"))], strict=True)
    assert [src for src, _ in built.edges(BUYS)] == expected
    assert built.table(built.metadata["raw_id_mappings"]["user"])["orig"].type == kind
    assert built.ids("user") == (sorted(expected) if ids is None else pa.array(ids).to_pylist())


def test_an_edge_type_from_csv_and_parquet(build):
    files = {"e.csv": "src,dst,w\n2,a,0.5\n", "e.pq": {"src": [2, 10], "dst": ["b", "a"], "w": [3, None]}}
    edges = [
        edge_entry(BUYS, data, features=[feature("w")]) for data in (csv_data("e.csv"), parquet_data("e.pq"))
    ]
    built = build(files, edges=edges)
    assert built.rows(BUYS) == [(("2", "a"), {"w": 0.5}), (("2", "b"), {"w": 3}), (("10", "a"), {"w": None})]


def test_a_further_node_table_is_joined_by_id(build):
    files = {
        "n.csv": "id,p\nb,1\na,2\nc,3\n",
        "m.pq": {"id": ["c", "b"], "q": [[5.0], [4.0]]},
        "e.csv": "src,dst\na,i\n",
    }
    nodes = [
        node_entry("user", csv_data("n.csv"), features=[feature("p")]),
        node_entry("user", parquet_data("m.pq"), features=[feature("q")]),
    ]
    built = build(files, nodes, parts=2)
    assert built.rows("user") == [
        ("b", {"p": 1, "q": [4]}),
        ("a", {"p": 2, "q": None}),
        ("c", {"p": 3, "q": [5]}),
    ]


def test_hard_negatives_and_split_files_name_raw_ids(build):
    split = {"train": ["t.pq"], "valid": [], "test": ["u.pq"], "column": ["s", "d"]}
    files = {
        "n.pq": {"id": [30, 20, 10]},
        "e.csv": "src,dst,neg\n10,20,30;x;010\n20,10,\n10,20,99\n",
        "t.pq": {"s": ["10", "10"], "d": [20, 20]},
        "u.pq": {"s": [20], "d": [10]},
    }
    edge = edge_entry(
        "user:knows:user",
        csv_data("e.csv"),
        features=[feature("neg", "edge_dst_hard_negative", separator=";")],
        labels=[{"type": "link_prediction", "custom_split_filenames": split}],
    )
    nodes = [node_entry("user", parquet_data("n.pq"))]
    with pytest.raises(gm.InputError, match="2 lists of hard negatives name unknown _N ids"):
        build(files, nodes, [edge])
    with pytest.raises(
        gm.InputError, match=r"3 rows are in more than one of train, valid and test\n  e\.csv, line 2"
    ):
        build(files, nodes, [edge], reverse_edges=True, drop_bad_rows=True)
    built = build(files, nodes, [edge], drop_bad_rows=True)
    assert built.column("_N:_E:_N", "neg") == [[0, 2, -1], [-1] * 3, [-1] * 3]
    masks = [built.column("_N:_E:_N", f"{name}_mask") for name in ("train", "val", "test")]
    assert masks == [[1, 0, 1], [0] * 3, [0, 1, 0]]


def test_tables_with_no_rows(build):
    nodes = [node_entry("user", csv_data("n.csv"), features=[feature("x", "categorical")])]
    built = build({"n.csv": "id,x\n", "e.csv": "src,dst\n"}, nodes, parts=3, reverse_edges=True)
    assert built.ids("user") == built.ids("item") == built.edges(BUYS) == []


def test_more_outputs_than_are_open_at_once(build, monkeypatch):
    monkeypatch.setattr("graphmill.construct.parts._OPEN_FILES", 2)
    monkeypatch.setattr("graphmill.construct.parts._GROUP_VALUES", 2)
    edges = [edge_entry(BUYS, csv_data("e.csv"), features=[feature("src", name=name) for name in "abcd"])]
    built = build({"e.csv": "src,dst\n3,i\n1,i\n2,i\n"}, edges=edges)
    assert [built.column(BUYS, name) for name in "abcd"] == [[3, 1, 2]] * 4


def test_names_stay_names(build, tmp_path):
    names = [
        'a"; DROP TABLE ours; --',
        "a b",
        "a/b",
        "a_b",
        "A_B",
        "../../up",
        "..",
        "it's",
        "key",
        "_row",
        "`x`.y",
    ]
    files = {
        "n's.pq": {"id": ["u"], **{name: [index] for index, name in enumerate(names)}},
        "e.csv": "src,dst\nu,u\n",
    }
    nodes = [node_entry(name, parquet_data("n's.pq"), features=[feature(name)]) for name in names]
    built = build(files, nodes, [edge_entry(f"{name}:{name}:{name}", csv_data("e.csv")) for name in names])
    assert [built.rows(name) for name in names] == [
        [("u", {name: index})] for index, name in enumerate(names)
    ]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"]


def test_a_dict_is_relative_to_the_current_folder_or_the_input_prefix(tmp_path, monkeypatch):
    folder = write_inputs(
        tmp_path / "in", {"e.csv": "src,dst\na,b\n"}, edges=[edge_entry(BUYS, csv_data("e.csv"))]
    )
    config = json.loads((folder / "config.json").read_text())
    assert gm.build(config, tmp_path / "new" / "out", input_prefix=folder).edges == {BUYS: 1}
    monkeypatch.chdir(folder)
    assert gm.build(config, "out").output == str(folder / "out")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"engine": "duck"}, "did you mean 'duckdb'"),
        ({"master": "local"}, "a master is for Spark"),
        ({"engine": "spark", "memory_limit": "1G"}, "is for DuckDB"),
        ({"memory_limit": "10M"}, "at least 512M"),
        ({"memory_limit": "lots"}, "must be a size"),
        ({"parts": 0}, "number of parts"),
        ({"seed": -1}, "seed"),
        ({"input_prefix": "/no/such"}, "there is no folder"),
        ({"input_prefix": ""}, "must be a path"),
    ],
)
def test_bad_arguments(build, tmp_path, options, message):
    with pytest.raises(gm.InputError, match=message):
        build({"e.csv": "src,dst\na,b\n"}, **options)
    assert not (tmp_path / "out").exists()


def test_the_generated_example(tmp_path):
    assert run_python(str(EXAMPLES / "papers" / "generate.py"), str(tmp_path / "in")).returncode == 0
    report = gm.build(tmp_path / "in" / "config.json", tmp_path / "out")
    assert (report.nodes["paper"], report.edges["paper:cites:paper"], report.dropped) == (3000, 14997, 3)
    assert gm.read(tmp_path / "out").columns_of("paper")["x"].shape == (3000, 16)


def test_openflights(data, tmp_path):
    config = EXAMPLES / "openflights" / "config.json"
    report = gm.build(config, tmp_path / "out", input_prefix=data / "tables" / "openflights")
    assert (list(report.nodes.values()), list(report.edges.values()), report.dropped) == (
        [7698],
        [66771],
        892,
    )
    assert report.bad_data[0].count == 423
    graph = gm.read(tmp_path / "out")
    assert graph.ids[gm.pagerank(graph).argmax()] == "3682"  # Atlanta


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_the_smallest_memory_limit_is_kept_while_joins_and_sorts_spill(tmp_path):
    rows = 3_000_000
    numbers = pa.array(np.random.default_rng(0).permutation(rows))
    names = pc.binary_join_element_wise("a name too long to be held inline ", numbers.cast(pa.string()), "")
    edges = [
        edge_entry(
            "user:knows:user",
            parquet_data("e.pq"),
            features=[feature("w", "numerical", normalizer="rank-gauss")],
        )
    ]
    folder = write_inputs(
        tmp_path / "in", {"e.pq": {"src": names, "dst": names[::-1], "w": numbers}}, edges=edges
    )
    script = (
        "import sys, graphmill; graphmill.build(*sys.argv[1:], memory_limit='512M');"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    done = run_python("-c", script, str(folder / "config.json"), str(tmp_path / "out"))
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) < 512 * 1024
    built = Built(tmp_path / "out")
    ids = built.table(built.metadata["raw_id_mappings"]["_N"])["orig"].combine_chunks()
    src, dst = (
        ids.take(column.combine_chunks()) for column in built.table(built.metadata["edges"]["_N:_E:_N"])
    )
    assert src.equals(names) and dst.equals(names[::-1])
    ranked = built.table(built.entries("_N:_E:_N")["w"])[0].to_numpy()
    assert (np.diff(ranked[np.argsort(numbers)]) >= 0).all() and ranked.min() < 0 < ranked.max()
