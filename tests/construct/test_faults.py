"""Faults of GraphStorm's GSProcessing 0.5.1, each on the smallest input that shows it there."""

import shutil

import pytest
from construct.built_graph import (
    MASKS,
    Built,
    csv_data,
    edge_entry,
    feature,
    node_entry,
    parquet_data,
    process,
    write_inputs,
)

USERS = "id,age,kind,tags,other\nc,30,x,p;q,n\na,22,y,q,m\nb,33,x,q;r,n\n"
BUYS = "src,dst,count,outcome\nc,2,1,kept\nb,1,2,lost\na,2,3,kept\na,1,4,sent\n"
OTHER_MASKS = ["train_2", "val_2", "test_2"]
EDGES = "user:buys:item"


def users(file="users.csv", **more):
    return node_entry("user", csv_data(file), **more)


def buys(name=EDGES, file="buys.csv", **more):
    return edge_entry(name, csv_data(file), **more)


def classes(column, **more):
    return {"column": column, "type": "classification", **more}


@pytest.fixture
def build(tmp_path):
    def run(files=None, parts=2, **graph):
        files = {"users.csv": USERS, "buys.csv": BUYS, **(files or {})}
        source = write_inputs(tmp_path / "in", files, **{"edges": [buys()], **graph})
        process(source, tmp_path / "out", "--num-output-files", parts)
        built = Built(tmp_path / "out")
        built.check_layout()
        return built

    return run


def values(built, name, column):
    return {key: row[column] for key, row in built.rows(name)}


def test_node_features_follow_their_ids_across_files(build):
    built = build(nodes=[users(features=[feature("age", "numerical", imputer="mean")])])
    assert values(built, "user", "age") == {"c": 30, "a": 22, "b": 33}


def test_edge_classes_and_features_are_in_the_order_of_the_edges(build):
    built = build(nodes=[users()], edges=[buys(features=[feature("count")], labels=[classes("outcome")])])
    found = [(*pair, row["count"], row["outcome"]) for pair, row in built.rows(EDGES)]
    assert found == [("c", "2", 1, 0), ("b", "1", 2, 1), ("a", "2", 3, 0), ("a", "1", 4, 2)]


def test_ranks_run_on_from_file_to_file(build):
    files = {f"u{part}.csv": f"id,age\na{part},{part}\nb{part},{9 - part}\n" for part in range(3)}
    ranked = users("u?.csv", features=[feature("age", "numerical", normalizer="rank-gauss")])
    built = build(files | {"buys.csv": "src,dst\na0,1\n"}, nodes=[ranked])
    found = values(built, "user", "age")
    assert [found[f"a{part}"] for part in range(3)] == pytest.approx([-3.4589, -0.5951, -0.1791], abs=1e-4)
    assert all(found[f"b{part}"] == pytest.approx(-found[f"a{part}"]) for part in range(3))


def test_a_multi_label_task_can_supply_the_label_map(build):
    info = build(nodes=[users(labels=[classes("tags", separator=";")])]).metadata["graph_info"]
    assert (info["is_multilabel"], info["label_map"]) == (True, {"q": 0, "p": 1, "r": 2})


def test_labelled_types_may_have_different_label_columns(build):
    nodes = [
        users(labels=[classes("kind")]),
        node_entry("item", csv_data("items.csv"), labels=[classes("hue")]),
    ]
    edges = [buys(labels=[classes("outcome")]), buys("user:rates:item", labels=[classes("count")])]
    info = build({"items.csv": "id,hue\n1,red\n2,red\n"}, nodes=nodes, edges=edges).metadata["graph_info"]
    assert (info["ntype_label_property"], info["etype_label_property"]) == (
        ["kind", "hue"],
        ["outcome", "count"],
    )


def test_saved_edge_transformations_are_applied_again_even_with_over_100_categories(build, tmp_path):
    features = [feature("count", "numerical", normalizer="min-max"), feature("outcome", "categorical")]
    many = "src,dst,count,outcome\n" + "".join(f"a,1,{n},k{n:03}\n" for n in range(201))
    first = build({"buys.csv": many}, nodes=[], edges=[buys(features=features)])
    seen = first.column(EDGES, "outcome")
    shutil.copy(first.folder / "precomputed_transformations.json", tmp_path / "in")
    later = "src,dst,count,outcome\na,1,50,k007\na,1,400,k200\n"
    again = build({"buys.csv": later}, nodes=[], edges=[buys(features=features)])
    assert again.column(EDGES, "count") == [0.25, 2]
    assert again.column(EDGES, "outcome") == [seen[7], seen[200]]
    assert again.table(again.entries(EDGES)["outcome"]).schema.types[0].value_type == "float"


def test_two_labels_on_one_edge_type_are_both_kept(build):
    labels = [classes("outcome"), {"column": "count", "type": "regression", "mask_field_names": OTHER_MASKS}]
    built = build(nodes=[], edges=[buys(labels=labels)])
    assert (built.column(EDGES, "outcome"), built.column(EDGES, "count")) == ([0, 1, 0, 2], [1, 2, 3, 4])


def test_hard_negatives_come_from_csv_and_a_row_with_no_known_id_keeps_its_place(build):
    files = {"buys.csv": "src,dst,wrong\na,1,9\nb,2,1;2\nc,1,2\n"}
    edge = buys(features=[feature("wrong", "edge_dst_hard_negative", separator=";")])
    built = build(files, nodes=[], edges=[edge])
    one, two = map(built.ids("item").index, "12")
    assert built.column(EDGES, "wrong") == [[-1, -1], [one, two], [two, -1]]


def test_a_feature_may_be_null_in_its_first_row(build):
    built = build(
        {"users.csv": "id,v\na,\nb,1|2\nc,3|4\n"}, nodes=[users(features=[feature("v", separator="|")])]
    )
    assert built.column("user", "v") == [None, [1, 2], [3, 4]]
    assert built.metadata["graph_info"]["nfeat_size"] == {"user": {"v": 2}}


def test_a_relation_may_begin_with_rev(build):
    built = build(nodes=[], edges=[buys("user:reviews:item", features=[feature("count")])])
    assert built.metadata["edge_type"] == ["user:reviews:item", "item:reviews-rev:user"]
    assert built.column("user:reviews:item", "count") == [1, 2, 3, 4]


def test_two_entries_of_one_type_are_both_used(build):
    files = {"more.csv": "src,dst\nb,3\n", "heights.csv": "id,height\nb,2\nc,3\n"}
    nodes = [users(features=[feature("age")]), users("heights.csv", features=[feature("height")])]
    built = build(files, nodes=nodes, edges=[buys(), buys(file="more.csv")])
    assert (built.metadata["edge_type"].count(EDGES), built.edges(EDGES)[3:]) == (1, [("a", "1"), ("b", "3")])
    assert (built.column("user", "age"), built.column("user", "height")) == ([30, 22, 33], [3, None, 2])


def test_a_doubled_quote_is_the_same_id_in_node_and_edge_files(build):
    built = build({"users.csv": 'id\n"a""b"\n', "buys.csv": 'src,dst\n"a""b",1\n'}, nodes=[users()])
    assert built.edges(EDGES) == [('a"b', "1")]


def test_each_file_is_read_by_its_own_header(build):
    built = build(
        {"e1.csv": "src,dst\na,1\n", "e2.csv": "dst,src\n2,b\n"}, nodes=[], edges=[buys(file="e?.csv")]
    )
    assert built.edges(EDGES) == [("a", "1"), ("b", "2")]


def test_classes_stay_integers_when_one_is_missing_and_out_dtype_is_obeyed(build):
    features = [feature("v", "multi-numerical", separator="|", out_dtype="float32")]
    files = {"users.csv": "id,v,kind\na,1|2,x\nb,3|4,\nc,5|6,x\n"}
    built = build(files, nodes=[users(features=features, labels=[classes("kind")])])
    vector, kind = (built.table(built.entries("user")[name])[0] for name in ("v", "kind"))
    assert (vector.type.value_type, kind.type, kind.to_pylist()) == ("float", "int64", [0, None, 0])


def test_a_config_needs_no_nodes_key(build):
    assert build().metadata["num_nodes_per_type"] == [2, 3]


def test_an_id_listed_twice_in_a_split_file_adds_no_row(build):
    files = {
        "train.parquet": {"id": ["a", "a"]},
        "valid.parquet": {"id": ["b"]},
        "test.parquet": {"id": ["c"]},
    }
    listed = {"column": ["id"], **{split: [f"{split}.parquet"] for split in ("train", "valid", "test")}}
    built = build(files, nodes=[users(labels=[classes("kind", custom_split_filenames=listed)])])
    assert [built.column("user", mask) for mask in MASKS] == [[0, 1, 0], [0, 0, 1], [1, 0, 0]]


def test_each_file_has_a_draw_of_its_own(build):
    files = {f"u{part}.csv": "id,kind\n" + "".join(f"{part}-{n},x\n" for n in range(40)) for part in range(3)}
    label = classes("kind", split_rate={"train": 0.5, "val": 0.25, "test": 0.25})
    built = build(files | {"buys.csv": "src,dst\n0-0,1\n"}, parts=3, nodes=[users("u?.csv", labels=[label])])
    draws = {tuple(part[0].to_pylist()) for part in built.parts(built.entries("user")["train_mask"])}
    assert len(draws) == 3 and all(8 <= sum(draw) <= 32 for draw in draws)


def test_a_parquet_list_that_holds_nan_is_imputed(build):
    files = {"users.parquet": {"id": ["a", "b", "c"], "v": [[1.0, 2.0], [float("nan"), 4.0], [3.0, 6.0]]}}
    node = node_entry(
        "user", parquet_data("users.parquet"), features=[feature("v", "multi-numerical", imputer="mean")]
    )
    assert build(files, nodes=[node]).column("user", "v") == [[1, 2], [2, 4], [3, 6]]
