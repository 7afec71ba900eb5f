"""Both config formats: what they become, and what is said of a wrong one."""

import copy
import json
import pickle
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from graphmill.construct.config.loading import plan_from
from graphmill.construct.config.saved import SavedStatistics
from graphmill.construct.layout import Folders
from graphmill.construct.plan import CustomSplit, RateSplit
from graphmill.errors import InputError
from graphmill.io.json_text import parse

CSV = {"format": "csv", "files": ["./a.csv"], "separator": ","}
SCALED = {"name": "numerical", "kwargs": {"normalizer": "min-max", "imputer": "mean"}}
SPLITS = {"train": ["t"], "valid": ["v"], "test": ["x"], "column": ["s", "d"]}
NATIVE = {
    "version": "gsprocessing-v1.0",
    "graph": {
        "nodes": [
            {
                "data": {**CSV, "column_names": ["id", "age", "y"], "null_values": ["\\N"]},
                "type": "user",
                "column": "id",
                "features": [{"column": "age", "transformation": SCALED}],
                "labels": [
                    {
                        "column": "y",
                        "type": "regression",
                        "split_rate": {"train": 0.7, "val": 0.2, "test": 0.1},
                    }
                ],
            }
        ],
        "edges": [
            {
                "data": {"format": "parquet", "files": ["e"]},
                "source": {"column": "s", "type": "user"},
                "dest": {"column": "d", "type": "item"},
                "relation": {"type": "buys"},
                "labels": [{"type": "link_prediction", "custom_split_filenames": SPLITS}],
            }
        ],
    },
}
GCONSTRUCT = {
    "nodes": [
        {
            "format": {
                "name": "csv",
                "separator": ",",
                "column_names": ["id", "age", "y"],
                "null_values": "\\N",
            },
            "files": "a.csv",
            "node_type": "user",
            "node_id_col": "id",
            "features": [{"feature_col": ["age"], "transform": {"name": "max_min_norm"}}],
            "labels": [{"label_col": "y", "task_type": "regression", "split_pct": [0.7, 0.2, 0.1]}],
        }
    ],
    "edges": [
        {
            "format": {"name": "parquet"},
            "files": ["e"],
            "relation": ["user", "buys", "item"],
            "source_id_col": "s",
            "dest_id_col": "d",
            "features": [{}],
            "labels": [{"task_type": "link_prediction", "custom_split_filenames": {**SPLITS, "train": "t"}}],
        }
    ],
}
NODE, EDGE = "graph.nodes[0]", "graph.edges[0]"
KWARGS = f"{NODE}.features[0].transformation.kwargs"
GONE = object()


def changed(path, value, config=None):
    config = copy.deepcopy(config or (NATIVE if path.startswith("graph") else GCONSTRUCT))
    *steps, last = (int(step) if step.isdigit() else step for step in re.findall(r"\w+", path))
    place = config
    for step in steps:
        place = place[step]
    if value is GONE:
        del place[last]
    elif isinstance(place, list):
        place[last : last + 1] = [copy.deepcopy(value)]
    else:
        place[last] = value
    return config


def load_plan(data, name, saved=None, **options):
    return plan_from(parse(data, name), name, saved, **options)


def load(config, saved=None, **options):
    return load_plan(
        json.dumps(config).encode(),
        "c.json",
        saved and SavedStatistics(json.dumps(saved).encode()),
        **options,
    )


def test_both_formats_give_one_plan():
    plan, converted = load(NATIVE), load(GCONSTRUCT, as_gs_processing=True)
    without_paths = [re.sub(r"where='.*?'", "", repr(one.tables)) for one in (plan, converted)]
    assert without_paths[0] == without_paths[1]
    assert pickle.loads(pickle.dumps(plan)) == plan
    source = plan.nodes[0].source
    assert (source.files, source.column_names, source.null_values) == (
        ("a.csv",),
        ("id", "age", "y"),
        ("\\N",),
    )
    assert plan.nodes[0].labels[0].split == RateSplit(0.7, 0.2, 0.1)
    assert plan.edges[0].labels[0].split == CustomSplit(("t",), ("v",), ("x",), ("s", "d"))
    assert (plan.node_types, plan.homogeneous, plan.notices + plan.doubts) == (("user", "item"), False, ())


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32-be"])
def test_a_config_as_windows_saves_it(encoding):
    text = json.dumps(NATIVE, indent=2).replace("\n", "\r\n")
    assert load_plan(text.encode(encoding), "c.json") == load(NATIVE)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "the file is empty"),
        (b'{\n "a": [1,\n ]}', "line [23], column .*remove the comma"),
        (b"{\n  // nodes\n}", "line 2, column 3.*no comments"),
        (b"{'a': 1}", "line 1, column 2.*double quotes"),
        (rb'{"a": "\N"}', "backslash twice"),
        (b'{"a": [', "ends too early"),
        (b'{\n"a": "caf\xe9"}', "line 2: this is not UTF-8"),
        (
            b'{"graph": {"edges": [{"data": 1, "data": 2}]}}',
            r"graph.edges\[0\].data: the key is given 2 times",
        ),
        (b"[" * 100_000, "nested too deeply"),
        (b"[]", "a config is a JSON object"),
    ],
)
def test_bad_json(text, message):
    with pytest.raises(InputError, match=f"c.json.*{message}"):
        load_plan(text, "c.json")


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (f"{NODE}.column", GONE, "this key is required"),
        (f"{NODE}.type", "a:b", '"a:b" holds a colon'),
        (f"{NODE}.data.format", "orc", 'should be "csv", "parquet", "json" or "hdf5", not "orc"'),
        (f"{NODE}.data.separator", GONE, "this key is required for CSV"),
        (f"{NODE}.data.separator", "::", "should be one ASCII character"),
        (f"{NODE}.data.encoding", "rot13", "unknown encoding"),
        (f"{NODE}.data.files", [], "should list at least 1"),
        (f"{NODE}.data.column_names", ["id", "age"], 'the entry reads "y"'),
        (f"{NODE}.data.column_names", ["id", "id"], '"id" is listed twice'),
        (f"{NODE}.features[0].transformation.name", "numeric", 'did you mean "numerical"'),
        (f"{NODE}.features[0].transformation", "numerical", "should be an object"),
        (f"{KWARGS}.normaliser", "none", 'unknown parameter (did you mean "normalizer"?)'),
        (f"{KWARGS}.epsilon", True, "should be a number, not true"),
        (f"{KWARGS}.epsilon", float("nan"), "should be a finite number"),
        (f"{NODE}.labels[0].split_rate", {"train": 0.5, "val": 0.2, "test": 0.1}, "add up to 1, not 0.8"),
        (f"{NODE}.labels[0].type", "link_prediction", "for edges only"),
        (f"{NODE}.labels[0].column", "", "needs the name of the label column"),
        (f"{NODE}.labels[0].separator", "a*", "matches the empty string"),
        (f"{NODE}.labels[0].separator", "[a", "this is not one"),
        (f"{NODE}.labels[0].mask_field_names", ["a", "b"], "should list at least 3"),
        (f"{NODE}.features[1]", {"column": "age"}, 'already writes "age"'),
        (f"{EDGE}.labels[1]", {"type": "link_prediction"}, "its own mask_field_names"),
        (f"{EDGE}.labels[0].custom_split_filenames.column", ["s"], "should name two columns"),
        (f"{EDGE}.data.null_values", ["x"], "for CSV files only"),
        ("graph.edges[1]", {**NATIVE["graph"]["edges"][0], "labels": []}, "the same features and labels"),
        ("nodes[0].features[0].transform.mapping", {"a": 0}, "max_min_norm takes only min_val"),
        ("nodes[0].labels[0].split_pct", [0.8, 0.2, 0.1], "add up to at most 1, not 1.1"),
        ("nodes[0].labels[0].split_pct", [80, 10, 10], "less than or equal to 1"),
        ("nodes[0].labels[0].label_col", GONE, "needs the name of the label column"),
        ("nodes[0].features[0].transform.out_dtype", "int4", 'should be "float32", "float64"'),
        ("nodes[0].features[0].transform.name", "numerical", "unknown transformation"),
        ("edges[0].relation", ["a", "b"], "should list at least 3"),
    ],
)
def test_errors_give_the_json_path(path, value, message):
    with pytest.raises(InputError, match=rf"\s{re.escape(path)}(\[0\])?: .*{re.escape(message)}"):
        load(changed(path, value))


def test_errors_come_together_and_name_misspelt_keys():
    config = changed(f"{NODE}.Column", "id", changed(f"{NODE}.column", GONE, changed(f"{EDGE}.dest", 3)))
    with pytest.raises(
        InputError, match=r'(?s)2 errors.*is "Column" meant.*dest: should be an object, not 3'
    ):
        load(config)
    with pytest.raises(
        InputError, match=r"nodes\[0\].features\[0\].transform.bert_model: this key is required"
    ):
        load(changed("nodes[0].features[0].transform", {"name": "bert_hf", "max_seq_length": 8}))


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (f"{EDGE}.feature", [], 'unknown key (did you mean "features"?)'),
        (f"{NODE}.data.null_value", [], 'unknown key (did you mean "null_values"?)'),
        (f"{NODE}.features[0].data", CSV, "not read"),
        (f"{NODE}.labels[0].separator", ";", "only a classification"),
        (f"{NODE}.features[0].precomputed_transformation", {}, "only precomputed_transformations.json"),
        (f"{EDGE}.relation.column", "kind", 'this only renames the relation to "kind-buys"'),
    ],
)
def test_whatever_is_not_obeyed_is_a_doubt(path, value, message):
    (doubt,) = load(changed(path, value)).doubts
    assert doubt.startswith(f"c.json: {path}: {message}")


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("edges[0].labels[0].label_stats_type", "frequency_cnt"),
        ("nodes[0].features[0].transform.out_dtype", "float16"),
        (f"{EDGE}.labels[0].split_rate", {"train": 1, "val": 0, "test": 0}),
        ("graph.add_reverse_edges", False),
    ],
)
def test_a_key_that_loses_nothing_is_no_doubt(path, value):
    assert not load(changed(path, value)).doubts


def test_a_misspelt_type_is_a_doubt():
    (doubt,) = load(changed(f"{EDGE}.dest.type", "User ")).doubts
    assert '"User " has no node entry (did you mean "user"?)' in doubt
    assert 'no edge has the type "user"' in load(changed(f"{EDGE}.source.type", "shop")).notices[0]


def places(value, path=""):
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [place for key, item in items for place in (f"{path}{key}", *places(item, f"{path}{key}."))]


@given(
    st.sampled_from([*places(NATIVE["graph"], "graph."), *places(GCONSTRUCT)]),
    st.sampled_from([GONE, None, "", "x", 0, -1.5, True, [], [[]], [{}], ["a", "b"], {}, {"name": []}]),
)
@settings(max_examples=400)
def test_any_damage_gives_a_plan_or_a_clear_error(path, value):
    try:
        plan = load(changed(path, value))
    except InputError as error:
        assert str(error).startswith("c.json")
    else:
        assert all(Folders(plan).mappings[name] for name in plan.node_types)


def test_two_entries_of_an_edge_type_are_one_table():
    second = {**NATIVE["graph"]["edges"][0], "data": CSV, "source": {"column": "from", "type": "user"}}
    (table,) = load(changed("graph.edges[1]", second)).edges
    assert [(one.source.format, one.id_columns[0]) for one in table.sources] == [
        ("parquet", "s"),
        ("csv", "from"),
    ]


def test_one_node_type_and_one_relation_are_renamed_without_touching_the_callers_config():
    config = changed(f"{EDGE}.dest.type", "user")
    before = copy.deepcopy(config)
    plan = plan_from(config, "c.json")
    assert (plan.homogeneous, plan.node_types, plan.edges[0].type) == (True, ("_N",), "_N:_E:_N")
    assert config == before
    assert load(changed("graph.nodes", GONE, config)).homogeneous


def test_a_relation_named_like_a_reverse_is_refused_only_with_reverses():
    edge = {**GCONSTRUCT["edges"][0], "relation": ["item", "buys-rev", "user"]}
    assert len(load(changed("edges[1]", edge)).edges) == 2
    with pytest.raises(InputError, match=r"edges\[1\]: item:buys-rev:user is also the name of the reverse"):
        load(changed("edges[1]", edge), reverse_edges=True)


def test_saved_entries_are_checked_against_the_features():
    entry = {"transformation_name": "DistCategoryTransformation"}
    with pytest.raises(
        InputError, match=r"node_features.user.age: saved for categorical, but .* is numerical"
    ):
        load(NATIVE, {"node_features": {"user": {"age": entry}}})
    with pytest.raises(InputError, match=r"node_features.user.age.imputer_model: this key is required"):
        load(NATIVE, {"node_features": {"user": {"age": {"cols": ["age"]}}}})
    assert "fitted afresh" in load(NATIVE, {"node_features": {}}).notices[-1]


def test_folders_are_safe_and_distinct():
    plan = load(NATIVE)
    names = ["../x", "a/b", "a_b", "A_B", "..", "é" * 300, "é" * 301]
    nodes = tuple(replace(plan.nodes[0], type=name) for name in names)
    folders = Folders(replace(plan, nodes=nodes))
    paths = [path for name in names for path in (folders.mappings[name], folders.data[name, "age"])]
    assert len({path.lower() for path in paths}) == len(paths)
    for _, middle, _ in (path.split("/") for path in paths):
        assert not middle.startswith(".")
        assert len(middle.encode()) < 255
    assert Folders(plan).data["user:buys:item", "val_mask"] == "edge_data/user_buys_item-val_mask/parquet"
