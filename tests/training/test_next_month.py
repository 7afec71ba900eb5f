"""Train on January's tables, and serve on February's."""

import json
import pickle
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from construct.built_graph import csv_data, edge_entry, feature, node_entry, write_inputs
from gnn_reference import assert_close

import graphmill as gm

pytestmark = pytest.mark.slow
COLOURS = np.array(["red", "green", "blue", "grey"])
FEATURES = [
    feature("colour", "categorical"),
    feature("tags", "multi-categorical", separator="|"),
    feature("sizes", "multi-numerical", separator="|", normalizer="min-max"),
    feature("age"),
]
LABEL = {"column": "kind", "type": "classification", "split_rate": {"train": 0.6, "val": 0.2, "test": 0.2}}
SERVE = ["infer", "sage", "feb built", "--weights", "jan w.safetensors"]


def people(first, count, shares, tags, largest):
    random = np.random.default_rng(first)
    colours = random.choice(4, count, p=shares)
    return pd.DataFrame(
        {
            "id": [f"p{first + at}" for at in range(count)],
            "colour": COLOURS[colours],
            "tags": random.choice(tags, count),
            "sizes": [f"{one}|{other}" for one, other in random.integers(largest, size=(count, 2))],
            "age": random.integers(2, size=count),
            "kind": np.where(colours % 2, "odd", "even"),
        }
    )


JANUARY = people(0, 300, [0.5, 0.25, 0.15, 0.1], ["a", "a", "a|b", "c"], 10)
# Another colour, tag and class are now commonest, and the sizes reach further.
FEBRUARY = pd.concat([people(300, 600, [0.05, 0.1, 0.15, 0.7], ["c", "c|b"], 12), JANUARY]).sample(
    frac=1, random_state=0
)


def tables(name, table, features=FEATURES, labels=(LABEL,), shops=None):
    nodes = [node_entry("person", csv_data("people.csv"), features=features, labels=list(labels))]
    nodes += [] if shops is None else [node_entry("shop", csv_data("people.csv"), features=shops)]
    files = {
        "people.csv": table.to_csv(index=False),
        "knows.csv": "src,dst\n" + "".join(f"p{at},p{at * 7 % 300}\n" for at in range(1, 40)),
    }
    edges = [edge_entry("person:knows:person", csv_data("knows.csv"))]
    return write_inputs(Path(name), files, nodes=nodes, edges=edges) / "config.json"


def built(name, table, features=FEATURES, labels=(LABEL,), shops=None, **options):
    gm.build(tables(f"{name} tables", table, features, labels, shops), f"{name} built", **options)
    return gm.read(f"{name} built")


@pytest.fixture
def model(cli):
    trained = gm.train("sage", built("jan", JANUARY, reverse_edges=True, seed=3), dropout=0, epochs=80)
    trained.save("jan w.safetensors")
    assert trained.origin["accuracy"]["test"] == 1
    return trained


def of_january(model, graph):
    return model(graph)[graph.positions(JANUARY.id.to_numpy())]


def test_the_printed_command_gives_januarys_predictions(model, cli):
    built("feb", FEBRUARY, drop_bad_rows=True)
    message = cli(SERVE, 2)
    for cause in ("'colour' was fitted anew", "'tags' was", "'sizes' was", "built without reverse edges"):
        assert cause in message
    program, *words = shlex.split(message.splitlines()[-1])
    assert program == "graphmill" and "--drop-bad-rows" in words and "'age'" not in message
    cli(words)
    report = cli([*SERVE, "--json", "-o", "out.csv"])
    assert report["accuracy"] == 1 and "fitted" not in json.dumps(report)
    named = pd.read_csv("out.csv").set_index("id").class_name
    assert named[FEBRUARY.id].tolist() == FEBRUARY.kind.tolist()
    assert_close(of_january(model, gm.read("feb built")), of_january(model, gm.read("jan built")))
    assert b"jan tables" not in Path("jan w.safetensors").read_bytes()


def test_the_printed_call_works_for_a_model_that_was_never_saved(cli):
    model = gm.train("sage", built("jan", JANUARY), epochs=1)
    with pytest.raises(gm.InputError) as error:
        model(built("feb", FEBRUARY))
    exec(str(error.value).splitlines()[-1].strip(), {"gm": gm, "model": model})
    assert_close(of_january(model, gm.read("feb built")), of_january(model, gm.read("jan built")))


def stored(graph):
    gm.write(graph, "kept.gm")
    return gm.read("kept.gm")


def test_the_record_follows_the_graph(model):
    changes = [
        lambda graph: gm.prepare(graph, "reorder:random").relabel(),
        lambda graph: gm.prepare(graph, "sample:sage,fanouts=-1/-1"),
        lambda graph: graph.subgraph(JANUARY.id.to_numpy()),
        lambda graph: graph.with_columns(vertex={"unused": np.arange(graph.num_vertices)}),
        lambda graph: pickle.loads(pickle.dumps(graph.homogeneous())),
        lambda graph: stored(gm.gnn.with_xy(graph, ["age", "tags", "sizes", "colour"])),
        lambda graph: stored(gm.gnn.with_xy(graph.homogeneous())),
        lambda graph: gm.prepare(graph, "sparsify:dropedge,rate=0"),
    ]
    expected = of_january(model, gm.read("jan built"))
    alike, afresh = built("like", FEBRUARY, like="jan built"), built("feb", FEBRUARY, reverse_edges=True)
    for change in changes:
        assert_close(of_january(model, change(alike)), expected)
        with pytest.raises(gm.InputError, match="'colour' was fitted anew"):
            model(change(afresh))
    assert model(stored(alike.to_undirected())).shape == (900, 2)
    with pytest.raises(gm.InputError, match="'colour' was fitted anew"):
        model(afresh, gm.gnn.with_xy(afresh).vertex_columns["x"].copy())
    with pytest.raises(gm.InputError, match="'colour' was transformed by a build"):
        model(alike.with_columns(vertex={"colour": alike.vertex_columns["colour"][:, ::-1]}))


@pytest.mark.parametrize(
    "words",
    [
        ["infer", "sage", "--framework", "pyg"],
        ["infer", "sage", "--prep", "sample:sage"],
        ["tune", "--runs", "9", "--workload", "sage"],
        ["export", "sage", "--target", "cuda", "-o", "program"],
    ],
    ids=" ".join,
)
def test_every_command_that_runs_weights_compares(words, model, cli):
    built("feb", FEBRUARY, reverse_edges=True)
    assert "--like" in cli([*words, *SERVE[2:]], 2)


def test_what_the_model_does_not_read_may_differ(model, cli):
    others = [feature("age", "categorical", name="unused"), *FEATURES[::-1]]
    graph = built("feb", FEBRUARY.drop(columns="kind"), others, (), like="jan w.safetensors")
    assert_close(of_january(model, graph), of_january(model, gm.read("jan built")))
    assert "accuracy" not in cli([*SERVE, "--json", "-o", "out.csv"])
    assert set(pd.read_csv("out.csv").class_name) == {"odd", "even"}


def test_inputs_that_are_missing_or_on_other_types(cli):
    ages = [feature("age")]
    model = gm.train("sage", built("jan", JANUARY, shops=[]), epochs=1)
    with pytest.raises(gm.InputError, match="'age' is missing"):
        model(built("feb", JANUARY, FEATURES[:3], shops=[]))
    with pytest.raises(gm.InputError, match="leave out features="):
        model(gm.read("jan built"), "colour")
    with pytest.raises(gm.InputError, match="'age' of shop was not there in training"):
        model(built("feb", JANUARY, shops=ages))
    with pytest.raises(gm.InputError, match="'age' of shop is missing"):
        gm.train("sage", gm.read("feb built"), epochs=1)(gm.read("jan built"))


def test_classes_are_matched_by_name(cli):
    def flagged(table):
        return table.assign(age=(table.kind == "odd") * 4 + np.arange(len(table)) % 2)

    built("jan", flagged(JANUARY), [feature("age")])
    cli(["train", "sage", "jan built", "-o", "jan w.safetensors", "--dropout", "0"])
    before, after = gm.read("jan built"), built("feb", flagged(FEBRUARY), [feature("age")])
    assert (before.vertex_columns["kind"] != after.vertex_columns["kind"][after.positions(before.ids)]).all()
    assert cli([*SERVE, "--json"])["accuracy"] == 1


def test_another_split_gives_no_accuracy(model, cli, caplog):
    shifted = LABEL | {"split_rate": {"train": 0.4, "val": 0.2, "test": 0.4}}
    for options in ({"seed": 4}, {"seed": 3, "labels": [shifted]}):
        built("feb", JANUARY, reverse_edges=True, **options)
        assert "accuracy" not in cli([*SERVE, "--json"])
    assert caplog.text.count("trained on vertices of this graph's test split") == 2


def test_a_graph_with_no_record_and_a_built_one_do_not_mix(model):
    graph = gm.read("jan built")
    columns = {name: graph.vertex_columns[name] for name in ("colour", "age", "tags", "sizes", "kind")}
    bare = gm.Graph.from_edges(*graph.edges(), ids=graph.ids, vertex_columns=columns)
    with pytest.raises(gm.InputError, match="this one is not from a build"):
        model(bare)
    with pytest.raises(gm.InputError, match="'colour' is transformed by a build"):
        gm.train("sage", bare, "colour", labels="kind", epochs=1)(graph)
    ages = gm.train("sage", bare, "age", labels="kind", epochs=1)
    assert np.array_equal(ages(graph), ages(bare))


def test_weights_from_elsewhere_get_the_record(model, cli):
    joined = gm.gnn.with_xy(gm.read("jan built"))
    gm.gnn.load("sage", model.weights, trained_on=joined).save("jan w.safetensors")
    built("feb", FEBRUARY)
    cli(shlex.split(cli(SERVE, 2).splitlines()[-1])[1:])
    assert cli([*SERVE, "--json", "-o", "out.csv"])["accuracy"] == 1
    assert set(pd.read_csv("out.csv").class_name) == {"odd", "even"}


def test_the_edge_weights_that_a_model_reads_are_compared(cli):
    def weighted(name, largest):
        config = tables(name, JANUARY)
        Path(name, "knows.csv").write_text(f"src,dst,w\np0,p1,1\np1,p2,{largest}\n")
        document = json.loads(config.read_text())
        document["graph"]["edges"][0]["features"] = [feature("w", "numerical", normalizer="min-max")]
        gm.build(document, f"{name} built", input_prefix=name)
        return gm.read(f"{name} built", weight_column="w")

    january, february = weighted("jan", 2), weighted("feb", 9)
    assert gm.train("gcn", january, epochs=1)(february).shape == (300, 2)
    with pytest.raises(gm.InputError, match="'w' of _N:_E:_N was fitted anew"):
        gm.train("gcn", january, epochs=1, use_weights=True)(february)


def test_columns_that_swapped_places_stop_and_a_renamed_one_does_not(cli):
    table = JANUARY.assign(a=JANUARY.age + 2, b=-JANUARY.age, c=JANUARY.age + 2)

    def graph(name, *columns):
        return built(name, table, [{"column": one, "name": f"f{at}"} for at, one in enumerate(columns)])

    for trained, swapped, renamed in (
        ([["a", "b"]], [["b", "a"]], [["c", "b"]]),
        (["a", "b"], ["b", "a"], ["c", "b"]),
    ):
        model = gm.train("sage", graph("jan", *trained), epochs=1)
        with pytest.raises(gm.InputError, match=r"(?s)'f0' is made from 'b'.*Change the config"):
            model(graph("feb", *swapped))
        assert np.array_equal(model(graph("feb", *renamed)), model(gm.read("jan built")))


def test_like_alone_is_not_offered_for_a_changed_config(cli):
    def graph(name, normalizer):
        return built(name, JANUARY, [feature("age", "numerical", normalizer=normalizer)])

    model = gm.train("sage", graph("jan", "min-max"), epochs=1)
    with pytest.raises(gm.InputError, match=r"normalizer 'none', and had 'min-max' in training\nChange the"):
        model(graph("feb", "none"))


def test_a_relation_may_be_renamed_but_not_added_or_dropped(cli):
    def graph(name, *relations):
        document = json.loads(tables(name, JANUARY).read_text())
        document["graph"]["edges"] = [
            edge_entry(f"person:{one}:person", csv_data("knows.csv")) for one in relations
        ]
        gm.build(document, f"{name} built", input_prefix=name, reverse_edges=True)
        return gm.read(f"{name} built")

    model = gm.train("sage", graph("jan", "knows", "pays"), epochs=1)
    assert_close(model(graph("feb", "knows", "paid")), model(gm.read("jan built")))
    with pytest.raises(gm.InputError, match="person:sues:person were not there in training"):
        model(graph("feb", "knows", "pays", "sues"))
    with pytest.raises(gm.InputError, match="person:sues:person are missing"):
        gm.train("sage", gm.read("feb built"), epochs=1)(gm.read("jan built"))


def test_classes_keep_their_names_when_the_last_is_on_no_vertex(cli):
    graph = built("jan", JANUARY.assign(kind=JANUARY.colour))
    without_grey = graph.subgraph(JANUARY.id[JANUARY.colour != "grey"].to_numpy())
    model = gm.train("sage", without_grey, epochs=40, allow_label_feature=True)
    for one in (model, gm.gnn.load("sage", model.weights, trained_on=without_grey)):
        one.save("w.safetensors")
        cli(["infer", "sage", "jan built", "--weights", "w.safetensors", "-o", "out.csv"])
        assert set(pd.read_csv("out.csv").class_name) == {"red", "green", "blue"}
