import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from dispatch.checker import check, files_in, load_plainly, tensors
from dispatch.chunked_cases import Case, assert_holds, edit_json, load_case, random_case, write_case

import graphmill as gm
from graphmill.dispatch.job import write_distdgl
from graphmill.io.distdgl import graph_file
from graphmill.io.distdgl.tensors import Tensor, write_tensors

PLAIN = "_N:_E:_N"
NEGATIVES = "user:buys:item/neg"


@pytest.fixture
def small_batches(monkeypatch):
    for module in ("io.chunked.chunks", "dispatch.tables", "dispatch.routing", "dispatch.writer"):
        monkeypatch.setattr(f"graphmill.{module}.BATCH_ROWS", 5)
    for name, value in [
        ("io.chunked.chunks.BATCH_BYTES", 40),
        ("dispatch.tables.TASK_ROWS", 11),
        ("dispatch.routing._MOST_BATCHES_JOINED", 2),
        ("dispatch.spill._READ_BYTES", 32),
    ]:
        monkeypatch.setattr(f"graphmill.{name}", value)


@pytest.mark.parametrize("seed", range(12))
def test_any_chunking_and_assignment_is_dispatched_and_read_back(tmp_path, small_batches, seed):
    case, rng = random_case(seed), np.random.default_rng(seed)
    parts = int(rng.integers(1, 7))
    owners = rng.choice(rng.integers(0, parts, parts), sum(case.counts.values()))  # some parts stay empty
    gm.set_threads(1 + seed % 3)
    summary = write_distdgl(
        write_case(tmp_path / "in", case, seed), tmp_path / "out", parts, assignment=owners
    )
    found = check(tmp_path / "out", case)
    assert summary["vertices_by_part"] == np.bincount(owners, minlength=parts).tolist()
    assert summary["halo_by_part"] == [(one.nodes["inner_node"] == 0).sum() for one in found]
    cut = sum((one.nodes["inner_node"][one.sources] == 0).sum() for one in found)
    assert summary["edge_cut"] == cut / summary["edges"]
    assert_holds(gm.read(tmp_path / "out"), case)


def test_the_bytes_depend_on_neither_chunks_nor_threads(tmp_path, small_batches):
    for threads in (1, 4):
        gm.set_threads(threads)
        write_distdgl(
            write_case(tmp_path / f"in{threads}", random_case(0), threads), tmp_path / str(threads), 3
        )
    assert files_in(tmp_path / "1") == files_in(tmp_path / "4")


def test_more_parts_than_a_byte_counts(tmp_path):
    case = Case({"v": 300}, {"v:e:v": np.random.default_rng(0).integers(0, 300, (900, 2))})
    write_distdgl(write_case(tmp_path / "in", case, row_group=500), tmp_path / "out", 260)
    check(tmp_path / "out", case)


def test_the_checker_sees_a_wrong_end_and_a_wrong_row(tmp_path):
    write_distdgl(write_case(tmp_path / "in", random_case(0)), tmp_path / "out", 2)
    ends, rows = random_case(0), random_case(0)
    ends.edges["user:buys:item"][5, 0] += 1
    rows.features["user/x"][7, 3] += 1
    for wrong in (ends, rows):
        with pytest.raises(AssertionError):
            check(tmp_path / "out", wrong)


def test_an_undirected_graph_goes_both_ways_with_its_ids(tmp_path, caplog):
    columns = {"name": ["p", "q", "r", "s"], "y": [1, None, 0, 1], "age": [7, None, 8, 9], "x": np.eye(4)}
    graph = gm.Graph.from_edges(
        ["b", "a", "c"], ["c", "b", "c"], [2, 1, 3], ["a", "b", "c", "007"], False, vertex_columns=columns
    )
    graph = gm.prepare(graph, "reorder:random")
    with pytest.raises(gm.OutputError, match=r"cannot hold 'name' of '_N'.* lossy=True"):
        write_distdgl(graph, tmp_path, 2)
    assert not list(tmp_path.iterdir())
    write_distdgl(graph, tmp_path, 2, assignment=[1, 0, 1, 0], name="tiny", lossy=True)
    features = {
        "_N/y": np.array([1, -1, 0, 1]),
        "_N/age": np.array([7, np.nan, 8, 9]),
        "_N/x": np.eye(4),
        f"{PLAIN}/weight": np.array([2.0, 1, 3, 2, 1]),
    }
    check(tmp_path, Case({"_N": 4}, {PLAIN: np.array([[1, 2], [0, 1], [2, 2], [2, 1], [1, 0]])}, features))
    assert "'age' of '_N' has missing values" in caplog.text
    mapping = pq.read_table(tmp_path / "dist_graph/raw_id_mappings/_N/parquet")
    assert mapping.to_pydict() == {"orig": ["a", "b", "c", "007"], "new": [0, 1, 2, 3]}
    assert gm.read(tmp_path / "dist_graph").ids.tolist() == ["a", "b", "c", "007"]
    assert json.loads((tmp_path / "dist_graph/metadata.json").read_text())["graph_name"] == "tiny"


def test_a_typed_graph_in_memory(tmp_path, small_batches):
    case = random_case(1)
    case.features.pop("user/age")
    write_distdgl(gm.read(write_case(tmp_path / "in", case)), tmp_path / "out", 3)
    check(tmp_path / "out", case)


def test_a_graph_without_edges(tmp_path):
    write_distdgl(gm.HeteroGraph.from_types({"a": [5, 6, 7], "b": []}, {}), tmp_path, 2)
    check(tmp_path, Case({"a": 3, "b": 0}, {}))
    assert gm.read(tmp_path).ids_of("a").tolist() == [5, 6, 7]


def test_a_partition_is_taken_as_it_is(tmp_path):
    graph = gm.Graph.from_edges([0, 1, 2], [1, 2, 3])
    result = gm.partition(graph, "random", parts=2, seed=3)
    assert write_distdgl(graph, tmp_path, assignment=result)["edge_cut"] == result.metrics["edge_cut"]
    assert np.loadtxt(tmp_path / "partition_assignment/_N.txt").tolist() == result.assignment.tolist()


def test_a_partition_of_another_graph_is_refused(tmp_path):
    graph, turned = (gm.Graph.from_edges([0, 2], [1, 3], ids=ids) for ids in ([0, 1, 2, 3], [0, 2, 1, 3]))
    result = gm.partition(graph, "chunk", parts=2)
    with pytest.raises(gm.InputError, match="other ids, or with these in another order"):
        write_distdgl(turned, tmp_path / "out", assignment=result)
    result = gm.partition(graph, "ldg", parts=2).extend(turned)
    assert write_distdgl(turned, tmp_path / "out", assignment=result)["edge_cut"] == 0


def test_a_partition_fits_the_folder_that_its_graph_came_from(tmp_path, with_negatives):
    case, folder = with_negatives
    write_distdgl(folder, tmp_path / "out", assignment=gm.partition(gm.read(folder), "ldg", parts=2))
    check(tmp_path / "out", case, negatives=[NEGATIVES])


@pytest.mark.parametrize("name", ["ours", "ours.csv"])
def test_an_assignment_by_id_is_read(tmp_path, name):
    (result := gm.partition(gm.grid(3), "ldg", parts=2)).write(tmp_path / name)
    write_distdgl(gm.grid(3), tmp_path / "out", assignment=tmp_path / name)
    assert np.array_equal(np.loadtxt(tmp_path / "out/partition_assignment/_N.txt"), result.assignment)


def test_packed_features_are_dispatched_as_their_values(tmp_path):
    values = np.random.default_rng(0).normal(size=(9, 16)).astype(np.float32)
    graph = gm.prepare(gm.grid(3).with_columns(vertex={"x": values}), "quantize:affine,bits=4")
    write_distdgl(graph, tmp_path, 2)
    assert np.array_equal(gm.read(tmp_path).vertex_columns["x"], np.asarray(graph.vertex_columns["x"]))


@pytest.fixture
def with_negatives(tmp_path):
    case, folder = random_case(2), tmp_path / "in"
    case.features[NEGATIVES] = np.random.default_rng(0).integers(-1, 16, (120, 3)).astype(np.int32)
    write_case(folder, case)
    edge = {"source": {"type": "user"}, "relation": {"type": "buys"}, "dest": {"type": "item"}}
    edge["features"] = [{"column": "c", "name": "neg", "transformation": {"name": "edge_dst_hard_negative"}}]
    (folder / "g_with_transformations.json").write_text(json.dumps({"graph": {"edges": [edge]}}))
    (folder / "launch_arguments.json").write_text(json.dumps({"config_filename": "configs/g.JSON"}))
    (folder / "raw_id_mappings/shop/parquet").mkdir(parents=True)
    mapping = pa.table({"orig": [0, 1, 2], "new": [0, 1, 2]})
    pq.write_table(mapping, folder / "raw_id_mappings/shop/parquet/a.parquet")
    return case, folder


def test_hard_negatives_are_renumbered_and_the_rest_is_copied(tmp_path, with_negatives, small_batches):
    case, folder = with_negatives
    write_distdgl(folder, tmp_path / "out", 3)
    parts, made = check(tmp_path / "out", case, negatives=[NEGATIVES]), tmp_path / "out/dist_graph"
    unchanged = case.features[NEGATIVES][parts[0].originals["user:buys:item"]]
    assert not np.array_equal(parts[0].features[NEGATIVES], unchanged)
    assert files_in(made / "raw_id_mappings") == files_in(folder / "raw_id_mappings")
    assert (made / "data_transform_new.json").read_text() == (
        folder / "g_with_transformations.json"
    ).read_text()
    assert_holds(gm.read(made), case)


def test_hard_negatives_of_a_graph_that_was_read(tmp_path, with_negatives):
    case, folder = with_negatives
    write_distdgl(gm.read(folder), tmp_path / "once", 3)
    write_distdgl(tmp_path / "once", tmp_path / "twice", 2)
    assert_holds(gm.read(tmp_path / "twice"), case)
    with pytest.raises(gm.OutputError, match="hard negatives 'neg', which are rows of a type that is gone"):
        write_distdgl(gm.read(folder).homogeneous(), tmp_path / "plain", 2)
    write_distdgl(gm.read(folder).homogeneous(), tmp_path / "plain", 2, lossy=True)
    assert f"{PLAIN}/neg" not in load_plainly(tmp_path / "plain/dist_graph", 0).features


def test_hard_negatives_of_a_store_which_has_no_config(tmp_path, with_negatives):
    case, folder = with_negatives
    gm.write(gm.read(folder), tmp_path / "g.gm")
    write_distdgl(tmp_path / "g.gm", tmp_path / "out", 3)
    parts = [load_plainly(tmp_path / "out/dist_graph", part) for part in range(3)]
    items = np.append(np.concatenate([part.originals["item"] for part in parts]), -1)
    for part in parts:
        wanted = case.features[NEGATIVES][part.originals["user:buys:item"]]
        assert np.array_equal(items[part.features[NEGATIVES]], wanted)
    assert_holds(gm.read(tmp_path / "out"), case)


def test_hard_negatives_follow_a_subgraph(tmp_path, with_negatives):
    whole = gm.read(with_negatives[1])
    graph = whole.subgraph(np.delete(whole.ids, whole.span("item").start))
    write_distdgl(graph, tmp_path / "out", 3)
    assert np.array_equal(
        gm.read(tmp_path / "out").columns_of("buys")["neg"], graph.columns_of("buys")["neg"]
    )


def test_narrow_hard_negatives_that_gspartition_left_alone_are_read_as_they_are(tmp_path, with_negatives):
    case, folder = with_negatives
    (folder / "launch_arguments.json").unlink()  # so nothing is renumbered
    write_distdgl(folder, tmp_path / "out", 3)
    shutil.copy(folder / "g_with_transformations.json", tmp_path / "out/dist_graph/data_transform_new.json")
    assert_holds(gm.read(tmp_path / "out"), case)


def test_what_may_be_hard_negatives_is_not_dispatched_without_the_config(tmp_path, with_negatives):
    case, folder = with_negatives
    (folder / "launch_arguments.json").unlink()
    edit_json(folder / "metadata.json", lambda it: it.update(graph_info={}))
    with pytest.raises(gm.OutputError, match="'neg' of 'user:buys:item' as hard negatives"):
        write_distdgl(folder, tmp_path / "out", 3)
    write_distdgl(folder, tmp_path / "out", 3, lossy=True)
    check(tmp_path / "out", case)


def test_a_missing_label_does_not_join_the_class_minus_one(tmp_path):
    write_distdgl(gm.Graph.from_edges([0, 1], [1, 2], vertex_columns={"y": [-1, None, 1]}), tmp_path, 2)
    np.testing.assert_array_equal(gm.read(tmp_path).vertex_columns["y"], [-1, np.nan, 1])


@pytest.mark.parametrize(
    "line",
    [
        "partition g.csv --method ldg --parts 2 --format distdgl -o out",
        "gs-partition --input-path g.csv --num-parts 2 --output-path out",
    ],
)
def test_the_commands_leave_out_text_only_when_told(cli, file, tmp_path, line):
    file("src,dst,kind,km\n1,2,road,5\n2,3,rail,7\n", "g.csv")
    assert "--lossy writes" in cli(line, 2) and not (tmp_path / "out").exists()
    cli(f"{line} --lossy")
    assert "kind" not in gm.read("out").edge_columns and gm.read("out").num_edges == 2


def test_our_own_parts_lose_hard_negatives_only_when_told(tmp_path, with_negatives):
    result = gm.partition(gm.read(with_negatives[1]), "random", parts=2)
    with pytest.raises(gm.OutputError, match="hard negatives in 'neg' that lie in other parts; lossy=True"):
        result.write(tmp_path / "out")
    result.write(tmp_path / "out", lossy=True)
    assert "neg" in gm.read(tmp_path / "out/part-0.gm").edge_columns


def test_raw_ids_from_elsewhere_go_where_graphstorm_looks(tmp_path):
    folder = write_case(tmp_path / "in", Case({"it's": 2}, {}))
    pq.write_table(pa.table({"orig": ["p", "q"], "new": [0, 1]}), folder / "ids.parquet")
    entry = {"format": {"name": "parquet"}, "data": ["ids.parquet"]}
    edit_json(folder / "metadata.json", lambda it: it.update(raw_id_mappings={"it's": entry}))
    write_distdgl(folder, tmp_path / "out", 2)
    assert pq.read_table(tmp_path / "out/dist_graph/raw_id_mappings/it's")["orig"].to_pylist() == ["p", "q"]


def test_a_failure_keeps_the_last_output_and_leaves_nothing(tmp_path, with_negatives):
    case, folder = with_negatives
    write_distdgl(folder, tmp_path / "out", 2)
    before = files_in(tmp_path / "out")
    case.features[NEGATIVES][-1, 0] = 16
    np.save(folder / "wrong.npy", case.features[NEGATIVES])
    entry = {"format": {"name": "numpy"}, "data": ["wrong.npy"]}
    edit_json(folder / "metadata.json", lambda it: it["edge_data"]["user:buys:item"].update(neg=entry))
    for output in ("out", "new/deep"):
        with pytest.raises(gm.InputError, match=r"hard negatives 'neg' .* hold 16, but 'item' has 16 nodes"):
            write_distdgl(folder, tmp_path / output, 3)
    assert files_in(tmp_path / "out") == before and not (tmp_path / "new").exists()
    (folder / "g_with_transformations.json").unlink()
    with pytest.raises(gm.InputError, match=r"launch_arguments.json calls for this file"):
        write_distdgl(folder, tmp_path / "out", 3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"parts": 0}, "parts must be a whole number"),
        ({"parts": 5}, "4 vertices cannot be split into 5 parts"),
        ({}, "give the number of parts"),
        ({"parts": 2, "assignment": [0, 1, 0]}, "for each of 4 vertices"),
        ({"parts": 2, "assignment": [0, 1, 0.5, 1]}, "whole number for each"),
        ({"parts": 2, "assignment": [0, 1, 2, 1]}, "has 2 at index 2"),
        ({"parts": 2, "assignment": [0, -1, 1, 1]}, "has -1 at index 1"),
        ({"parts": 2, "assignment": [0] * 4, "method": "metis"}, "not both"),
        ({"parts": 2, "extend": True}, "extend is for an assignment"),
        ({"assignment": "absent"}, "absent: there is no such file or folder"),
        ({"parts": 2, "method": "hdrf"}, "one owner for each vertex"),
        ({"parts": 2, "engine": "duckdb"}, "unknown engine"),
        ({"parts": 2, "master": "local"}, "a master is for Spark"),
        ({"parts": 2, "name": "a/b"}, "name must be"),
    ],
)
def test_wrong_arguments(tmp_path, arguments, message):
    with pytest.raises(gm.InputError, match=message):
        write_distdgl(gm.Graph.from_edges([0, 1, 2], [1, 2, 3]), tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("kind", "column"), [("../a", "x"), ("..", "x"), ("a", "km/h")])
def test_names_that_distdgl_cannot_hold(tmp_path, kind, column):
    graph = gm.HeteroGraph.from_types({kind: [1, 2]}, {}, vertex_columns={kind: {column: [3, 4]}})
    with pytest.raises(gm.InputError, match="DistDGL cannot hold"):
        write_distdgl(graph, tmp_path / "out", 2)
    assert not list(tmp_path.iterdir())


def test_a_table_of_ids_is_an_assignment_and_may_be_extended(tmp_path):
    graph, table = gm.Graph.from_edges(["a", "b", "c"], ["b", "c", "d"]), tmp_path / "parts.csv"
    table.write_text("id,part\nc,1\na,1\nb,0\n")
    with pytest.raises(gm.InputError, match="extend=True"):
        write_distdgl(graph, tmp_path / "out", assignment=table)
    assert write_distdgl(graph, tmp_path / "out", assignment=table, extend=True)["vertices"] == 4
    assert (tmp_path / "out/partition_assignment/_N.txt").read_text().split()[:3] == ["1", "0", "1"]


def test_the_example_gets_the_content_that_dgl_gave_it(tmp_path, data):
    theirs, case = data / "distdgl/output", load_case(data / "distdgl/input/metadata.json")
    write_distdgl(data / "distdgl/input", tmp_path, assignment=theirs)
    books = [json.loads((one / "dist_graph/metadata.json").read_text()) for one in (tmp_path, theirs)]
    assert books[0] == books[1]
    for ours, wanted in zip(check(tmp_path, case), check(theirs, case), strict=True):
        assert all(np.array_equal(ours.nodes[name], wanted.nodes[name]) for name in wanted.nodes)
        for kind, ids in wanted.originals.items():  # the order of edges within a type is free
            assert np.array_equal(ours.originals[kind], np.sort(ids))
    assert_holds(gm.read(theirs), case)


def test_the_example_is_written_again_to_the_byte(tmp_path, data):
    folder = data / "distdgl/output/dist_graph"

    def whole(arrays):
        return {name: Tensor.of(values) for name, values in arrays.items()}

    files = sorted(folder.glob("part*/*.dgl"))
    assert len(files) == 10
    for file in files:
        wanted = bytearray(file.read_bytes())
        if file.name == "graph.dgl":
            part, wanted[32:4096] = load_plainly(folder, file.parent.name[4:]), bytes(4064)
            ends = Tensor.of(part.sources), Tensor.of(part.targets)
            fields = whole(part.nodes), whole(part.edges)
            graph_file.write_graph(tmp_path / "new", len(part.nodes["_ID"]), ends, *fields)
        else:
            write_tensors(tmp_path / "new", whole(tensors(file)))
        assert (tmp_path / "new").read_bytes() == wanted


def test_gsprocessing_output_keeps_every_row_and_raw_id(tmp_path, data):
    folder = tmp_path / "in"
    shutil.copytree(data / "graphstorm/all_transforms/expected/gsprocessing-config", folder)
    case = load_case(folder / "updated_row_counts_metadata.json")
    case.features["user/label"][case.features["user/label"] == -1] = np.nan  # a regression label's nulls
    write_distdgl(folder, tmp_path / "out", 3)
    check(tmp_path / "out", case, negatives=[key for key in case.features if "hard_neg" in key])
    before, after = gm.read(folder), gm.read(tmp_path / "out")
    assert before.ids.tolist() == after.ids.tolist()
    for kind in (*before.vertex_types, *before.edge_types):
        for name, values in before.columns_of(kind).items():
            np.testing.assert_array_equal(after.columns_of(kind)[name], values, strict=True)
