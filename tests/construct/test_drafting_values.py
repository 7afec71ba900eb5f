"""A draft keeps the user's values, and its features are fit and safe to train on."""

import datetime
import json
import random

import pytest
from construct.built_graph import command
from construct.drafted import built_from, by_id, drafted, lines, transformations, written

import graphmill as gm

LINKS = lines([("src", "dst"), *((n, (n * 7 + 1) % 60) for n in range(60)), (0, 2)])


@pytest.mark.parametrize(
    ("heading", "name", "lengths"),
    [
        ("weight", "weight", [10, 3, 250]),
        ("weight", "weight", [5, 5, 5]),
        ("Weight", "Weight", [0.1, 0.7, 0.9]),
        ("km", "km", [123456.789012, 0.000123456789, 16777217]),
        ("dist:double", "dist", [0.1, 0.2, 0.4]),
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "parquet", "jsonl"])
def test_shortest_paths_have_the_users_lengths(tmp_path, heading, name, lengths, suffix):
    columns = {"src": ["a", "b", "a"], "dst": ["b", "c", "d"], heading: lengths}
    rows = list(zip(*columns.values(), strict=True))
    objects = "".join(json.dumps(dict(zip(columns, row, strict=True))) + "\n" for row in rows)
    content = {"csv": lines([columns, *rows]), "parquet": columns, "jsonl": objects}[suffix]
    drafted(tmp_path, {f"roads.{suffix}": content})
    flags = ["--weight-column", name, "--source", "a", "-o", tmp_path / "far.csv"]
    command("run", "sssp", tmp_path / "built", *flags)
    found = [row.split(",")[-2:] for row in (tmp_path / "far.csv").read_text().split()[1:]]
    right = {"a": 0, "b": lengths[0], "c": lengths[0] + lengths[1], "d": lengths[2]}
    assert {vertex: float(far) for vertex, far in found} == right


def test_times_and_large_integers_are_exact(tmp_path):
    rows = [
        ("a", "b", 1700000001, 2**62 + 1, "2024-01-31", "2024-01-31T09:30:00.25", "31/01/2024"),
        ("b", "a", 1700000002, 7, "1999-12-31", "2024-01-31T09:30:01", "01/02/2024"),
    ]
    header = ("src", "dst", "time", "amount", "day", "at", "local")
    _, built, notes = drafted(tmp_path, {"pays.csv": lines([header, *rows])})

    def since_1970(index):
        return [
            datetime.datetime.fromisoformat(row[index]).replace(tzinfo=datetime.UTC).timestamp()
            for row in rows
        ]

    found = {name: built.column("_N:_E:_N", name) for name in header[2:-1]}
    assert (found["time"], found["amount"]) == ([1700000001, 1700000002], [2**62 + 1, 7])
    assert (found["day"], found["at"]) == (since_1970(4), [1000 * time for time in since_1970(5)])
    assert '"local" (times;' in notes


def test_a_weight_that_is_no_number_stops_the_build(tmp_path):
    with pytest.raises(AssertionError, match="far"):
        drafted(tmp_path, {"roads.csv": "src,dst,weight\na,b,1\nb,c,1\nc,a,2\na,c,far\n"})


def test_with_no_label_the_numbers_of_nodes_stay(tmp_path):
    rows = [(n, 510000.25 + n, 7 * n, 821752 * n) for n in range(60)]
    files = {"towns.csv": lines([("id", "x", "y", "people"), *rows]), "links.csv": LINKS}
    graph, built, _ = drafted(tmp_path, files)
    assert "labels" not in graph["nodes"][0]
    for index, name in enumerate(("x", "y", "people"), 1):
        assert built.column("_N", name) == [row[index] for row in rows]


@pytest.mark.slow
def test_a_draft_with_a_label_trains_well_and_keeps_coordinates(tmp_path):
    rng, rows = random.Random(0), []
    for n in range(600):
        score, income = rng.random(), rng.choice(["", *[rng.randint(9_000, 900_000)] * 9])
        rows.append((n, income, score, rng.uniform(4e6, 5e6), rng.uniform(-180, 180), "ab"[score > 0.5]))
    links = lines([("src", "dst"), *((rng.randrange(600), rng.randrange(600)) for _ in range(900))])
    files = {
        "users.csv": lines([("id", "income", "score", "lat", "lon", "label"), *rows]),
        "links.csv": links,
    }
    _, built, notes = drafted(tmp_path, files)
    assert [built.column("_N", name) for name in ("score", "lat")] == [
        [row[at] for row in rows] for at in (2, 3)
    ]
    assert built.column("_N", "income") == [row[1] or None for row in rows] and '"income_scaled"' in notes
    flags = ["--dropout", 0, "-o", tmp_path / "w.safetensors", "--json"]
    out = command("train", "sage", tmp_path / "built", *flags)[0]
    training = json.loads(out)["training"]
    assert training["features"] == ["income_scaled", "score", "lat_scaled", "lon_scaled"]
    assert training["accuracy"]["test"] > 0.9
    command("infer", "sage", tmp_path / "built", "--weights", tmp_path / "w.safetensors")


@pytest.mark.parametrize("apart", [False, True], ids=["one table", "two tables"])
def test_no_copy_of_the_label_is_a_feature_or_an_edge(tmp_path, apart):
    rng = random.Random(1)
    classes = [rng.randrange(3) for _ in range(60)]
    columns = {
        "id": range(60),
        "topic": ["xyz"[one] for one in classes],
        "code": [10 * one for one in classes],
        "is_x": [int(one == 0) for one in classes],
        "subject_id": [f"s{one}" for one in classes],
        "class": classes,
        "colour": [rng.choice("rgb") for _ in classes],
    }
    files = {"links.csv": LINKS, "subjects.csv": "subject_id,name\ns0,Art\ns1,Law\ns2,Zoology\n"}
    if apart:
        del columns["class"]
        files["labels.csv"] = lines([("id", "label"), *reversed(list(enumerate(classes)))])
    else:
        columns = {"id": columns["id"], "label": classes} | columns
    graph, _, notes = drafted(
        tmp_path, files | {"papers.csv": lines([columns, *zip(*columns.values(), strict=True)])}
    )
    assert [name for entry in graph["nodes"] for name in transformations(entry)] == ["colour"]
    assert [label["column"] for entry in graph["nodes"] for label in entry.get("labels", ())] == ["label"]
    assert len(graph["edges"]) == 1 and '"topic" (gives the label away)' in notes


def test_a_target_in_other_units_is_no_feature(tmp_path):
    rng = random.Random(2)
    rows = [(n, price := rng.random(), 100 * price, rng.random()) for n in range(60)]
    files = {"homes.csv": lines([("id", "target", "cents", "size"), *rows]), "links.csv": LINKS}
    (entry,) = drafted(tmp_path, files)[0]["nodes"]
    assert (list(transformations(entry)), entry["labels"][0]["type"]) == (["size"], "regression")


@pytest.mark.parametrize(
    ("ids", "shown"),
    [
        (["ann", "bob", "cy"], ["ann", "bob", "cy"]),
        (["ann", "bob", "cy"], ["ann", "bob", "Cyrus"]),
        (["ann", "bob", "cy"], ["bob", "cy", "ann"]),
        (["ann", "bob"], ["Ann", "Bob"]),
        (["1", "2", "3"], ["1", "2", "3"]),
    ],
)
def test_a_name_to_display_is_no_label_and_makes_no_edges(tmp_path, ids, shown):
    edges = [(ids[0], ids[1]), (ids[1], ids[-1]), (ids[0], ids[0])]
    files = {
        "nodes.csv": lines([("Id", "Label"), *zip(ids, shown, strict=True)]),
        "edges.csv": lines(
            [("Source", "Target", "Type", "Id"), *((*edge, "Directed", n) for n, edge in enumerate(edges))]
        ),
    }
    graph, built, _ = drafted(tmp_path, files)
    assert (built.ids("_N"), built.edges("_N:_E:_N")) == (ids, edges)
    assert "labels" not in graph["nodes"][0]


@pytest.mark.parametrize(
    ("nodes", "edges", "flag", "count"),
    [
        ("id,age\na,1\nb,2\n", "src,dst,Type\na,b,Undirected\nb,a,Directed\n", "--reverse-edges", 4),
        ("id,age\na,1\nb,2\n", "src,dst\na,b\nb,q\n,a\n", "--drop-bad-rows", 1),
        ("id,age\na,1\nb,2\nb,2\n", "src,dst\na,b\n", "--keep-first", 1),
    ],
)
def test_the_flag_that_a_note_names_works(tmp_path, nodes, edges, flag, count):
    _, built, notes = built_from(tmp_path, written(tmp_path, {"people.csv": nodes, "knows.csv": edges}), flag)
    assert flag in notes and "drop_bad_rows" not in (tmp_path / "graph.json").read_text()
    assert gm.read(built.folder).num_edges == count and by_id(built, "age") == {"a": 1, "b": 2}


def test_a_bare_third_number_is_the_weight(tmp_path):
    built = drafted(tmp_path, {"roads.txt": "1 2 10\n2 3 0.1\n3 4 5\n"})[1]
    assert sorted(gm.read(built.folder).weights) == [0.1, 5, 10]


@pytest.mark.parametrize(
    "files",
    [
        {"roads.parquet": {"src": [1, 2], "dst": [2, 3], "shape": [{"bends": 1}, {"bends": 2}]}},
        {"roads.jsonl": '{"src": 1, "dst": 2, "shape": {}}\n{"src": 2, "dst": 3, "shape": null}\n'},
        {"roads.csv": "src;dst;shape\n1;2;1,500\n2;3;1,500\n3;1;2,500\n"},
    ],
)
def test_a_column_that_cannot_be_used_is_named(tmp_path, files):
    graph, _, notes = drafted(tmp_path, files)
    assert "shape" in notes and "features" not in graph["edges"][0]


def test_edges_that_say_undirected_lead_both_ways(tmp_path):
    built = drafted(
        tmp_path, {"edges.csv": "Source,Target,Type,weight\na,b,Undirected,3\nc,b,Undirected,4\n"}
    )[1]
    assert sorted(built.edges("_N:_E:_N")) == [("a", "b"), ("b", "a"), ("b", "c"), ("c", "b")]
    assert sorted(gm.read(built.folder).weights) == [3, 3, 4, 4]


def test_a_table_with_a_data_frames_index_is_read_by_its_headings(tmp_path):
    files = {"nodes.csv": ",x,z\nann,1,4\nbob,2,5\n", "edges.csv": ",source,target\n0,ann,bob\n1,bob,ann\n"}
    drafted(tmp_path, files)
    (tmp_path / "nodes.csv").write_text(",z,x\nann,4,1\nbob,5,2\n")
    gm.build(tmp_path / "graph.json", tmp_path / "next", like=tmp_path / "built")
    assert gm.read(tmp_path / "next").vertex_columns["x"].tolist() == [1, 2]


def test_a_draft_leaves_out_what_no_graph_could_hold(tmp_path):
    rows = "a,b,2024-01-31 10:00:00.000000001,9007199254740993,1\nb,c,,,2\n"
    _, built, notes = drafted(tmp_path, {"e.csv": f"source,target,at,bytes,km\n{rows}"})
    assert list(gm.read(built.folder).edge_columns) == ["km"]
    assert "more digits than a float keeps" in notes


@pytest.mark.parametrize("header", ["src;dst;weight\n", ""])
def test_weights_with_decimal_commas_are_those_that_the_reader_finds(tmp_path, header):
    drafted(tmp_path, {"e.csv": f"{header}a;b;0,5\nb;c;1,250\nc;d;2\na;d;4,5\n"})
    command("run", "sssp", tmp_path / "built", "--source", "a", "-o", tmp_path / "far.csv")
    distances = [float(line.split(",")[-1]) for line in (tmp_path / "far.csv").read_text().split()[1:]]
    assert distances == [0, 0.5, 1.75, 3.75]

    (tmp_path / "e.csv").write_text(f"{header}a;b;0,5\nb;c;1.250\n")
    told = command("build", tmp_path / "graph.json", "-o", tmp_path / "built", status=2)[1]
    assert "which has the value '1.250'" in told


def test_decimal_commas_leave_other_columns_alone(tmp_path):
    files = {"n.csv": "id;km;size\n1,5;0,5;1.5\n1.5;NA;2.5\nx;2;3\n", "e.csv": "src;dst\n1,5;x\nx;1.5\n"}
    built = drafted(tmp_path, files)[1]
    assert by_id(built, "km") == {"1,5": 0.5, "1.5": None, "x": 2}
    assert built.column("_N", "size") == [1.5, 2.5, 3]


@pytest.mark.parametrize("header", ["src;dst;weight\n", ""])
@pytest.mark.parametrize("weights", [("1,234", "2,500"), ("1.234,5", "0,5")])
def test_weights_whose_commas_are_unclear_stop_the_build(tmp_path, header, weights):
    paths = written(tmp_path, {"e.csv": f"{header}a;b;{weights[0]}\nb;c;{weights[1]}\n"})
    assert "a build will stop" in command("build", "--init", *paths, "-o", tmp_path / "graph.json")[1]
    assert weights[0] in command("build", tmp_path / "graph.json", "-o", tmp_path / "built", status=2)[1]
