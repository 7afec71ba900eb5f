"""What a config says about its columns reaches the graph that is read, and the models on it."""

import numpy as np
import pytest
from construct.built_graph import (
    MASKS,
    Built,
    command,
    csv_data,
    edge_entry,
    feature,
    files_in,
    node_entry,
    parquet_data,
    write_inputs,
)

import graphmill as gm
from graphmill.cli.vertex_data import read_vertex_flags
from graphmill.gnn.column_roles import class_names

ROWS = np.arange(30)
NODES = {"id": ROWS, "x": ROWS / 2, "y": ROWS % 4, "z": ROWS * 1.0, "a": ROWS % 2, "b": np.minimum(ROWS, 2)}
EDGES = {"src": ROWS, "dst": ROWS // 7 * 7 + 1}
OWN_MASKS = ["b_train", "b_val", "b_test"]


def label(column, task="classification", **more):
    return {"column": column, "type": task, "split_rate": {"train": 0.4, "val": 0.3, "test": 0.3}, **more}


def built(folder, **types):
    nodes = [node_entry(name, parquet_data("n.parquet"), **more) for name, more in types.items()]
    edges = [edge_entry(f"{name}:to:u", parquet_data("e.parquet")) for name in types]
    write_inputs(folder, {"n.parquet": NODES, "e.parquet": EDGES}, nodes=nodes, edges=edges)
    gm.build(folder / "config.json", folder / "out")
    return gm.read(folder / "out")


def test_each_label_has_its_own_masks_and_class_numbers(tmp_path, caplog):
    rates = {"train": 0.2, "val": 0.2, "test": 0.6}
    graph = built(
        tmp_path, u={"labels": [label("a"), label("b", mask_field_names=OWN_MASKS, split_rate=rates)]}
    )
    assert '"b" are numbered by falling count: 2 becomes 0, 0 becomes 1, 1 becomes 2' in caplog.text
    assert '"a" are numbered' not in caplog.text
    maps = {"a": {"0": 0, "1": 1}, "b": {"2": 0, "0": 1, "1": 2}}
    assert Built(tmp_path / "out").json("label_maps.json") == {"_N": maps}
    gm.write(graph, tmp_path / "kept.gm")
    assert (graph.vertex_columns["b_test"] != graph.vertex_columns["test_mask"]).any()
    for source in (graph, gm.read(tmp_path / "kept.gm")):
        for name, own in (("a", MASKS), ("b", OWN_MASKS)):
            used = read_vertex_flags(source, None, name, None).labelled.vertex_columns
            assert np.array_equal([used[one] for one in MASKS], [graph.vertex_columns[one] for one in own])


def test_features_named_x_and_y_are_features(tmp_path):
    graph = built(tmp_path, u={"features": [feature(name) for name in "xyz"], "labels": [label("a")]})
    data = read_vertex_flags(graph, None, None, None)
    assert (sorted(data.features.column_names), data.label_column) == (["x", "y", "z"], "a")


def test_the_label_is_never_a_default_feature():
    graph = gm.HeteroGraph.from_types({"u": ROWS}, {}, vertex_columns={"u": {"z": ROWS, "a": ROWS % 2}})
    assert read_vertex_flags(graph, None, "a", None).features.column_names == ["z"]


def test_whole_regression_targets_are_no_classes(tmp_path):
    graph = built(tmp_path, u={"labels": [label("a")]}, v={"labels": [label("b", "regression")]})
    assert read_vertex_flags(graph, None, None, None).label_column == "a"


def test_a_feature_with_the_name_of_another_types_label(tmp_path):
    graph = built(tmp_path, u={"labels": [label("a")]}, v={"features": [feature("a")]})
    assert read_vertex_flags(graph, None, "a", None).read_labels().tolist() == [0, 1] * 15 + [-1] * 30
    before = list(files_in(tmp_path / "out"))
    command("gs-repartition", "--input-prefix", tmp_path / "out")
    assert list(files_in(tmp_path / "out")) == before
    gm.build(tmp_path / "config.json", tmp_path / "out")


def test_a_row_with_no_tags_is_read_as_zeros(tmp_path):
    tags = feature("tags", "multi-categorical", separator="|")
    write_inputs(
        tmp_path,
        {"n.csv": "id,tags\n1,p|q\n2,\n3,p\n", "e.csv": "src,dst\n1,2\n"},
        nodes=[node_entry("u", csv_data("n.csv"), features=[tags])],
        edges=[edge_entry("u:to:u", csv_data("e.csv"))],
    )
    gm.build(tmp_path / "config.json", tmp_path / "out")
    assert gm.read(tmp_path / "out").vertex_columns["tags"].tolist() == [[1, 1], [0, 0], [1, 0]]


def test_hard_negatives_follow_their_vertices(tmp_path):
    hard = feature("hard", "edge_dst_hard_negative", separator=";")
    text = "src,dst,hard\n1,c,a;b\n2,c,b\n3,c,a;c\n4,b,c;a\n5,a,\n6,b,a\n"
    write_inputs(tmp_path, {"e.csv": text}, edges=[edge_entry("u:to:v", csv_data("e.csv"), features=[hard])])
    gm.build(tmp_path / "config.json", tmp_path / "out")
    graph = gm.read(tmp_path / "out")

    def named(one):
        ids = [*one.ids_of("v"), "-"]
        return ["".join(ids[at] for at in row) for row in one.columns_of("to")["hard"]]

    moved = gm.prepare(graph, "reorder:random,seed=1").relabel()
    assert moved.ids_of("v").tolist() != graph.ids_of("v").tolist()
    assert named(moved) == named(graph) == ["ab", "b-", "ac", "ca", "--", "a-"]
    assert named(graph.subgraph({"u": list("12346"), "v": ["b", "c"]})) == ["b-", "b-", "c-", "c-", "--"]


def test_a_dict_may_hold_paths_numpy_numbers_and_shared_parts(tmp_path):
    write_inputs(tmp_path, {"u.csv": "id,x\n1,p\n", "v.csv": "id,x\n1,p\n2,q\n", "e.csv": "src,dst\n1,2\n"})
    shared = (
        feature("x", "categorical"),
        feature("id", "bucket-numerical", range=np.array([0, 2]), bucket_cnt=np.int64(2)),
    )
    nodes = [node_entry(name, csv_data(tmp_path / f"{name}.csv"), features=shared) for name in "uv"]
    config = {"graph": {"nodes": nodes, "edges": [edge_entry("u:to:v", csv_data(tmp_path / "e.csv"))]}}
    gm.build(config, tmp_path / "out")
    saved = Built(tmp_path / "out").json("config_with_transformations.json")["graph"]["nodes"]
    assert [node["features"][0]["dim"] for node in saved] == [[1], [2]]
    with pytest.raises(gm.InputError, match="note: JSON cannot hold a set"):
        gm.build(config | {"note": {1}}, tmp_path / "out")


def test_an_edge_feature_can_be_the_weights_of_both_directions(tmp_path):
    text = "src,dst,weight,toll\nb,y,7,1\na,y,100,\na,x,5,1\nb,x,1,1\n"
    roads = edge_entry("u:to:v", csv_data("e.csv"), features=[feature("weight"), feature("toll")])
    write_inputs(tmp_path, {"e.csv": text}, edges=[roads])
    gm.build(tmp_path / "config.json", tmp_path / "out", reverse_edges=True)
    graph = gm.read(tmp_path / "out", weight_column="weight")
    assert graph.ids.tolist() == ["u:a", "u:b", "v:x", "v:y"]
    assert gm.sssp(graph, "a").tolist() == [0, 6, 5, 13]
    assert gm.sssp(gm.read(tmp_path / "out"), "a").tolist() == [0, 6, 5, 13]
    assert gm.read(tmp_path / "out", weight_column="none").weights is None
    for name, cause in (("toll", "'toll' of u:to:v: .* row 2 .* missing"), ("km", "has no feature 'km'")):
        with pytest.raises(gm.InputError, match=cause):
            gm.read(tmp_path / "out", weight_column=name)


def test_with_xy_has_what_the_commands_take(tmp_path):
    labels = [label("a"), label("b", mask_field_names=OWN_MASKS)]
    users = {"features": [feature("y"), feature("z")], "labels": labels}
    graph = built(tmp_path, u=users, v={"features": [feature("x"), feature("y")]})
    with pytest.raises(gm.InputError, match="give labels: the graph has 'a', 'b'"):
        gm.gnn.with_xy(graph)
    joined = gm.gnn.with_xy(graph, labels="b")
    names = read_vertex_flags(graph, None, "b", None).features.column_names
    for kind, own in (("u", "yz"), ("v", "xy")):
        expected = np.column_stack([NODES[name] * (name in own) for name in names])
        assert np.array_equal(joined.columns_of(kind)["x"], expected) and expected.shape == (30, 3)
    assert list(joined.columns_of("v")) == ["x"] and not {"b", "z"} & joined.vertex_columns.keys()
    gm.write(joined, tmp_path / "kept.gm")
    for source in (joined.homogeneous(), gm.gnn.with_xy(joined), gm.read(tmp_path / "kept.gm")):
        data = read_vertex_flags(source, None, None, None)
        assert data.features.column_names == ["x"] and data.features.shape == (60, 3)
        assert data.read_labels().tolist() == [1, 2, *[0] * 28, *[-1] * 30]
        assert np.array_equal(data.labelled.vertex_columns["test_mask"], graph.vertex_columns["b_test"])


def test_with_xy_on_a_plain_graph():
    graph = gm.Graph.from_edges([0], [1], vertex_columns={"p": [1, 2], "q": [[3, 4], [5, 6]], "k": [1, 0]})
    columns = gm.gnn.with_xy(graph, ["q", "p"], "k").vertex_columns
    assert {name: one.tolist() for name, one in columns.items()} == {"x": [[3, 4, 1], [5, 6, 2]], "y": [1, 0]}
    with pytest.raises(gm.InputError, match="'k' is also a feature"):
        gm.gnn.with_xy(graph, "k", "k")
    for given, message in ((None, "the graph has 'p', 'q', 'k'"), (np.eye(2), "must name"), ("pp", "'p'")):
        with pytest.raises(gm.InputError, match=message):
            gm.gnn.with_xy(graph, given)


def test_a_csv_of_features_is_pointed_to_build():
    with pytest.raises(gm.InputError, match=r"--features does not read users\.csv: .* build --init"):
        read_vertex_flags(gm.Graph.from_edges([0], [1]), "users.csv", None, None)


def test_the_classes_names_stay_with_their_label(tmp_path):
    graph = built(tmp_path, u={"features": [feature("z")], "labels": [label("b")]})
    gm.write(gm.gnn.with_xy(graph), tmp_path / "kept.gm")
    assert class_names(graph, "b") == class_names(gm.read(tmp_path / "kept.gm"), "y") == ["2", "0", "1"]
    assert class_names(graph.with_columns(vertex={"b": ROWS % 3}), "b") == []


def test_weights_trained_on_the_joined_x_find_the_built_columns(tmp_path):
    graph = built(tmp_path, u={"features": [feature("x"), feature("z")], "labels": [label("a")]})
    model = gm.gnn.random_model("gcn", 2, outputs=2)
    model.origin = {"features": ["x"], "labels": "y", "class_names": ["0", "1"]}
    data = read_vertex_flags(graph, None, None, model)
    assert (sorted(data.features.column_names), data.label_column) == (["x", "z"], "a")


def test_a_plain_graph_keeps_the_roles(tmp_path):
    users = {"features": [feature("x"), feature("z")], "labels": [label("a", mask_field_names=OWN_MASKS)]}
    graph = built(tmp_path, u=users)
    gm.write(graph.homogeneous(), tmp_path / "kept.gm")
    for plain in (gm.read(tmp_path / "out", undirected=True), gm.read(tmp_path / "kept.gm")):
        data = read_vertex_flags(plain, None, None, None)
        assert (sorted(data.features.column_names), data.label_column) == (["x", "z"], "a")
        assert np.array_equal(data.labelled.vertex_columns["test_mask"], graph.vertex_columns["b_test"])
        assert class_names(gm.gnn.with_xy(plain), "y") == ["0", "1"]


def test_classes_that_two_types_number_apart_are_refused(tmp_path):
    graph = built(
        tmp_path, u={"features": [feature("z")], "labels": [label("a")]}, v={"labels": [label("a")]}
    )
    for use in (gm.gnn.with_xy, lambda graph: read_vertex_flags(graph, None, None, None)):
        with pytest.raises(gm.InputError, match="u and v each number the classes of 'a'"):
            use(graph)
        with pytest.raises(gm.InputError, match="'a' has the values of several vertex types"):
            use(graph.homogeneous())


def test_a_feature_y_of_some_types_is_not_passed_over(tmp_path):
    users = {"features": [feature("y"), feature("z")], "labels": [label("a")]}
    graph = built(tmp_path, u=users, v={"features": [feature("z")]})
    with pytest.raises(gm.InputError, match=r"only some types have the feature 'y'.*features="):
        gm.gnn.with_xy(graph)
    assert gm.gnn.with_xy(graph, features=["z"]).vertex_columns["x"].ravel().tolist() == [*ROWS, *ROWS]


@pytest.mark.parametrize("heading", ["weight", "Weight", "edge_weight"])
def test_only_a_weight_with_the_users_values_is_the_weights(tmp_path, heading):
    scaled = feature(heading, "numerical", normalizer="min-max")
    for name, weight, expected in (("plain", feature(heading), [7, 3]), ("scaled", scaled, None)):
        roads = edge_entry("u:to:v", csv_data("e.csv"), features=[weight])
        write_inputs(tmp_path, {"e.csv": f"src,dst,{heading}\na,x,7\nb,x,3\n"}, edges=[roads])
        gm.build(tmp_path / "config.json", tmp_path / name)
        gm.write_distdgl(gm.read(tmp_path / name), tmp_path / "parts", 2)
        for graph in map(gm.read, (tmp_path / name, tmp_path / "parts")):
            assert (None if graph.weights is None else graph.weights.tolist()) == expected
            assert set(graph.edge_columns) | {"weight"} == {heading, "weight"}
    with pytest.raises(gm.InputError, match="uses weights, and the graph has none"):
        gm.sssp(gm.read(tmp_path / "scaled"), "a")
