"""Building next month's tables like this month's."""

import json
import shutil

import numpy as np
import pytest
from construct.built_graph import (
    MASKS,
    Built,
    command,
    csv_data,
    edge_entry,
    feature,
    node_entry,
    parquet_data,
    process,
    write_inputs,
)
from construct.months import assert_kept, by_key, grown, january, write_month
from safetensors.numpy import load_file

import graphmill as gm


@pytest.mark.parametrize("route", ["folder", "file", "chain"])
def test_old_rows_keep_their_features_labels_and_splits(tmp_path, route):
    random = np.random.default_rng(len(route))
    old, tables = tmp_path / "old", january(random)
    gm.build(write_month(tmp_path / "jan", tables), old, reverse_edges=True, seed=5)
    config = write_month(tmp_path / "feb", tables := grown(tables, random))
    if route == "file":
        shutil.copy(old / "precomputed_transformations.json", config.parent)
        report = gm.build(config, tmp_path / "new", reverse_edges=True, seed=5)
    else:
        report = gm.build(config, tmp_path / "new", like=old)
    assert report.new_values["user"]["city"] == tables["users"]["city"].count("new") > 0
    assert report.edges["item:buys-rev:user"] > 0
    if route == "chain":
        gm.build(
            write_month(tmp_path / "mar", grown(tables, random)), tmp_path / "new", like=tmp_path / "new"
        )
    assert_kept(old, tmp_path / "new")
    built = Built(tmp_path / "new")
    assert report.splits["user"]["val_mask"] <= sum(built.column("user", "val_mask")) > 0


def test_without_like_the_splits_stay_and_the_features_move(tmp_path):
    random = np.random.default_rng(0)
    tables = january(random)
    report = gm.build(write_month(tmp_path / "jan", tables), tmp_path / "old")
    gm.build(write_month(tmp_path / "feb", grown(tables, random), "parquet"), tmp_path / "new")
    before, after = by_key(tmp_path / "old", "user"), by_key(tmp_path / "new", "user")
    assert all(row[mask] == after[key][mask] for key, row in before.items() for mask in MASKS)
    assert {mask: sum(row[mask] for row in before.values()) for mask in MASKS}.items() <= report.splits[
        "user"
    ].items()
    assert all(row["age"] != after[key]["age"] or not row["age"] for key, row in before.items())


@pytest.mark.parametrize("reverse_edges", [False, True])
def test_an_edge_and_its_reverse_share_a_split(tmp_path, reverse_edges):
    src, dst = np.random.default_rng(0).integers(60, size=(2, 3000))
    entry = edge_entry("u:to:u", parquet_data("e.pq"), labels=[{"type": "link_prediction"}])
    write_inputs(tmp_path, {"e.pq": {"src": src, "dst": dst}}, edges=[entry])
    gm.build(tmp_path / "config.json", tmp_path / "out", reverse_edges=reverse_edges)
    splits = {}
    for ends, row in Built(tmp_path / "out").rows("_N:_E:_N"):
        (split,) = (mask for mask in MASKS if row[mask])
        assert splits.setdefault(frozenset(ends), split) == split
    shares = [list(splits.values()).count(mask) / len(splits) for mask in MASKS]
    assert shares == pytest.approx([0.8, 0.1, 0.1], abs=0.03)


@pytest.fixture
def month(tmp_path):
    def run(name, table, features=(), labels=(), **options):
        data = csv_data("n.csv") if isinstance(table, str) else parquet_data("n.pq")
        nodes = [node_entry("u", data, features=list(features), labels=list(labels))]
        folder = write_inputs(tmp_path / f"{name}_tables", {data["files"][0]: table}, nodes=nodes, edges=[])
        if options.pop("gs", False):
            process(folder, tmp_path / name)
        else:
            like = {"like": tmp_path / "old"} if name != "old" else {}
            gm.build(folder / "config.json", tmp_path / name, **like, **options)
        return Built(tmp_path / name)

    return run


def test_values_mean_the_same_in_another_format_or_spelling(month):
    features = [
        feature("size", "categorical"),
        feature("on", "categorical"),
        feature("n", "numerical", imputer="mean"),
    ]
    labels = [{"type": "classification", "column": "y"}]
    old = month("old", "id,size,on,n,y\n1,7,True,1,0\n2,8,False,2,1\n3,8,True,,1\n", features, labels)
    table = {
        "id": [1.0, 2.0, 3.0],
        "size": [7.0, 8, 8],
        "on": [True, False, True],
        "n": [1, 2, None],
        "y": [0.0, 1, 1],
    }
    assert [row for _, row in month("new", table, features, labels).rows("u")] == [
        row for _, row in old.rows("u")
    ]


def test_new_classes_follow_the_old_ones(month):
    labels = [{"type": "classification", "column": "y"}]
    month("old", "id,y\n1,b\n2,a\n3,b\n", labels=labels)
    assert month("new", "id,y\n1,c\n2,c\n3,a\n4,b\n5,\n", labels=labels).column("u", "y") == [
        2,
        2,
        1,
        0,
        None,
    ]


@pytest.mark.parametrize(
    ("table", "changed", "message"),
    [
        ("id,c,v\n1,RED,1;2\n", None, "has 'RED' where the earlier build had 'red'"),
        ("id,c,v\n1,red,1;2;3\n", None, "gives 3 numbers, but gave 2 in the earlier build"),
        (
            None,
            [feature("c", "categorical", max_categories=5)],
            "max_categories was None, but the config has 5",
        ),
        (None, [feature("c", "multi-categorical", separator=";")], "its transformation was 'categorical'"),
        (None, [feature("c", "categorical", name="other")], "none of this config's features"),
    ],
)
def test_what_cannot_be_made_alike_is_refused(month, table, changed, message):
    first, features = "id,c,v\n1,red,1;2\n", [feature("c", "categorical"), feature("v", separator=";")]
    month("old", first, features)
    with pytest.raises(gm.InputError, match=message):
        month("new", table or first, changed or features)


def test_a_folder_with_no_record_serves_as_far_as_it_saved(month, tmp_path):
    features = [feature("c", "categorical"), feature("n", "numerical", normalizer="min-max", imputer="mean")]
    labels, tags = (
        [{"type": "classification", "column": "y"}],
        feature("c", "multi-categorical", "t", separator=";"),
    )
    old = month("old", "id,c,n,y\n1,a,1,p\n2,b,,q\n3,b,3,q\n", [*features, tags], labels, gs=True)
    (tmp_path / "old" / "build_record.json").unlink()
    table = "id,c,n,y\n1,a,1,p\n2,b,,q\n4,a,9,p\n5,a,9,p\n"
    new = month("new", table, features, labels)
    assert all(new.column("u", name)[:2] == old.column("u", name)[:2] for name in "cny")
    with pytest.raises(gm.InputError, match=r'feature "t" of u: that build did not save how it was made'):
        month("new", table, [*features, tags], labels)
    shutil.copy(tmp_path / "old" / "precomputed_transformations.json", tmp_path / "new_tables")
    with pytest.raises(gm.InputError, match='"t" would mean something else'):
        gm.build(tmp_path / "new_tables" / "config.json", tmp_path / "new")


def test_an_edited_or_deleted_entry_of_the_saved_statistics_holds(month, tmp_path):
    features = [
        feature("n", "numerical", name, normalizer="min-max") for name in ("edited", "deleted", "kept")
    ]
    saved = month("old", "id,n\n1,0\n2,2\n", features).json("precomputed_transformations.json")
    entries = saved["node_features"]["u"]
    entries["edited"]["normalizer_model"]["norm_reconstruction"]["originalMaxValues"] = [8]
    del entries["deleted"]
    (tmp_path / "old_tables" / "precomputed_transformations.json").write_text(json.dumps(saved))
    assert month("old", "id,n\n1,0\n2,4\n", features).rows("u")[1][1] == {
        "edited": 0.5,
        "deleted": 1,
        "kept": 2,
    }


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("n.low", "x", "fitted.low: should be a list"),
        ("n.high", ..., "min-max needs high"),
        ("n.low", [], "but had 0"),
        ("n.fill", None, "fitted.fill: should have a value"),
        ("b.fill", [], "fitted.fill: should list at least 1"),
        ("c.other", None, "fitted.other: should have a value"),
        ("r.curves", [{"values": [2, 1], "ranks": [0, 1], "count": 2}], "in rising order"),
        ("y.classes", None, "classes is missing"),
        ("y.classes", ["p", "p"], "classes has a name twice"),
        ("y.classes", ..., "record lists none"),
    ],
)
def test_a_damaged_record_gives_one_error(month, tmp_path, key, value, message):
    features = [
        feature("n", "numerical", normalizer="min-max"),
        feature("n", "numerical", "r", normalizer="rank-gauss"),
        feature("n", "bucket-numerical", "b", range=[0, 1], bucket_cnt=2),
        feature("n", "categorical", "c"),
    ]
    inputs = "id,n,y\n1,0,p\n", features, [{"type": "classification", "column": "y"}]
    record = month("old", *inputs).json("build_record.json")
    name, key = key.split(".")
    fitted = record["types"]["u"]["labels" if name == "y" else "features"][name]["fitted"]
    fitted[key] = value
    if value is ...:
        del fitted[key]
    (tmp_path / "old" / "build_record.json").write_text(json.dumps(record))
    with pytest.raises(gm.InputError, match=message):
        month("new", *inputs)


def test_categories_that_had_blanks_around_them_keep_their_positions(month):
    features, table = [feature("c", "categorical")], "id,c\n1, a\n2, b\n3, b\n"
    month("old", {"id": [1, 2, 3], "c": [" a", " b", " b"]}, features)
    assert month("new", table, features).column("u", "c") == [[0, 1], [1, 0], [1, 0]]
    month("old", {"id": [1, 2, 3], "c": [" a", " b", "b"]}, features)
    assert month("new", {"id": [3], "c": ["b"]}, features).column("u", "c") == [[0, 0, 1]]
    with pytest.raises(gm.InputError, match="now has only 'b', but the earlier build kept ' b' apart"):
        month("new", table, features)


def test_sets_of_classes_follow_a_folder_with_no_record_unless_it_merged_them(month, tmp_path):
    labels = [{"type": "classification", "column": "y", "separator": ";"}]
    table = "id,y\n1,None\n2,p;q\n"
    month("old", table, labels=labels, gs=True)
    (tmp_path / "old" / "build_record.json").unlink()
    assert month("new", table, labels=labels).column("u", "y") == [None, [0, 1, 1]]
    for file in (tmp_path / "old").glob("*.json"):
        file.write_text(file.read_text().replace('"q"', '"GSP_CONSTANT_OTHER"'))
    with pytest.raises(gm.InputError, match="merged its rarest classes"):
        month("new", table, labels=labels)


def test_a_column_may_be_renamed_but_not_take_the_place_of_another(month):
    def scaled(*columns):
        both = feature(list(columns[:2]), "numerical", "both", normalizer="min-max")
        return [both, feature(columns[2], "numerical", "one", normalizer="min-max")]

    rows = "\n1,0,10,5\n2,1,30,7\n"
    old = month("old", "id,a,b,c" + rows, scaled(*"abc"))
    for renamed in ("azc", "ABC"):
        assert month("new", f"id,{','.join(renamed)}{rows}", scaled(*renamed)).rows("u") == old.rows("u")
    for moved in ("bac", "BAc", "cba"):
        with pytest.raises(gm.InputError, match=f"made from 'a', 'b', but the config has '{moved[0]}'"):
            month("new", "id,a,b,c" + rows, scaled(*moved))


def build_edges(folder, ends, *flags, kind="u:to:u", status=0):
    """The table's columns are always in one order, under the names that `ends` has."""
    edge = edge_entry(kind, csv_data("e.csv"))
    edge["source"]["column"], edge["dest"]["column"] = ends
    files = {"n.csv": "id,n\n1,1\n2,2\n3,4\n", "e.csv": f"{','.join(sorted(ends))}\n1,2\n2,3\n"}
    nodes = [node_entry("u", csv_data("n.csv"), features=[feature("n")])]
    tables = write_inputs(folder.with_suffix(".tables"), files, nodes=nodes, edges=[edge])
    return command("build", tables / "config.json", "-o", folder, *flags, status=status)[1]


@pytest.mark.parametrize(
    ("kind", "flags", "matters"),
    [("u:to:u", [], True), ("u:to:u", ["--reverse-edges"], False), ("u:to:v", ["--reverse-edges"], True)],
)
def test_the_ends_of_edges_may_be_renamed_but_not_swapped(tmp_path, kind, flags, matters):
    old, new, weights = tmp_path / "old", tmp_path / "new", tmp_path / "w.safetensors"
    build_edges(old, "ab", *flags, kind=kind)
    gm.gnn.random_model("sage", gm.gnn.with_xy(gm.read(old)).vertex_columns["x"][0].size).save(weights)
    model = gm.gnn.load("sage", load_file(weights), trained_on=gm.read(old))
    build_edges(new, "az", "--like", old, kind=kind.replace("to", "knows"))
    assert np.array_equal(model(gm.read(new)), model(gm.read(old)))

    told = build_edges(new, "ba", "--like", old, kind=kind, status=2 * matters)
    assert ("go from 'b' to 'a', and went from 'a' to 'b'" in told) == matters
    build_edges(new, "ba", *flags, kind=kind)
    if matters:
        with pytest.raises(gm.InputError, match="went from 'a' to 'b' in training"):
            model(gm.read(new))
    else:
        assert np.allclose(model(gm.read(new)), model(gm.read(old)))
