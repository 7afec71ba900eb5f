"""`graphmill build --init`: what it guesses, and that each draft builds as it stands."""

import gzip
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from construct.built_graph import command
from construct.drafted import built_from, drafted, ends, lines, transformations

import graphmill as gm
from graphmill.construct.drafting.writing import draft


def test_a_shop_whose_integer_ids_overlap(tmp_path):
    rng = random.Random(0)
    users = [
        (
            n,
            f"Person {n}",
            rng.choice([20, 31, "NULL"]),
            rng.choice("ab"),
            f"0{n % 3}12",
            f"{n}|0.5",
            rng.choice("xy"),
        )
        for n in range(1, 61)
    ]
    items = {
        "item_id": range(1, 41),
        "tags": [rng.sample("pqr", 2) for _ in range(40)],
        "shop": ["s1", "s2"] * 20,
    }
    orders = [(n, rng.randint(1, 40), rng.randint(1, 40), rng.randint(1, 5), 2) for n in range(1, 100)]
    files = {
        "users.csv": lines([("id", "name", "age", "plan", "zip", "taste", "label"), *users]),
        "items.parquet": items,
        "shops.csv": "code,size\ns1,1\ns2,2\ns3,4\n",
        "orders.csv": lines([("id", "user_id", "item_id", "stars", "version"), *orders]),
    }
    graph, built, notes = drafted(tmp_path, files)
    assert ends(graph) == [("item_id", "item", "shop", "shop"), ("user_id", "user", "item_id", "item")]
    user, item, _ = graph["nodes"]
    kinds = {"age": "numerical", "plan": "categorical", "zip": "categorical", "taste": "multi-numerical"}
    assert (transformations(user), transformations(item)) == (kinds, {"tags": "multi-categorical"})
    assert (user["data"]["null_values"], user["labels"][0]["type"]) == (["NULL"], "classification")
    assert transformations(graph["edges"][1]) == {"stars": "no-op", "version": "no-op"}
    assert built.edges("user:orders:item") == [(str(row[1]), row[2]) for row in orders]
    assert '"name" (text)' in notes


def test_a_header_that_looks_like_its_ids(tmp_path):
    graph, _, _ = drafted(tmp_path, {"follows.csv": lines([("follower", "followee"), *EDGES])})
    assert [(source, dest) for source, _, dest, _ in ends(graph)] == [("follower", "followee")]


@pytest.mark.parametrize(
    ("content", "flag"),
    [
        (lines([("wer", "wen"), ("ann", "bö"), ("bö", "ann")]), "--header"),
        ("src,dst\nann,bö\nbö,ann\n".encode("cp1252"), "--encoding cp1252"),
    ],
)
def test_what_a_table_does_not_settle_is_asked_for(tmp_path, content, flag):
    with pytest.raises(AssertionError, match=flag):
        drafted(tmp_path, {"a.csv": content})
    built = drafted(tmp_path, {"a.csv": content}, *flag.split())[1]
    assert built.edges("_N:_E:_N") == [("ann", "bö"), ("bö", "ann")]


def test_files_with_no_header(tmp_path):
    rng = random.Random(1)
    places = [(n, rng.choice(["NA", "DE"]), rng.choice([1.5, "\\N", 3])) for n in range(1, 81)]
    roads = [(rng.randint(1, 3), rng.randint(1, 80), rng.randint(1, 80)) for _ in range(200)]
    files = {"places.dat.gz": gzip.compress(lines(places).encode()), "roads.dat": lines(roads)}
    graph, built, _ = drafted(tmp_path, files)
    assert ends(graph) == [("column_2", "place", "column_3", "place")]
    assert graph["nodes"][0]["data"]["null_values"] == ["\\N"]
    assert (built.metadata["num_nodes_per_type"], built.metadata["num_edges_per_type"]) == ([80], [200])


EDGES = [("ann", "bö"), ("bö", "cy"), ("cy", "ann"), ("ann", "cy")]


@pytest.mark.parametrize(
    "content",
    [
        lines([("src", "dst"), *EDGES]),
        lines(EDGES),
        lines([("Who", "Whom"), *EDGES], ";"),
        lines([("Target", "Source"), *(edge[::-1] for edge in EDGES)], "|"),
        "# A graph\n# From\tTo\n" + lines(EDGES, "\t"),
        "Friends\n\n" + lines([("from", "to"), *EDGES], " "),
        lines([("", "src", "dst"), *((n, *edge) for n, edge in enumerate(EDGES))]),
        lines([("src", "dst", "say"), *((*edge, '"Hi" there') for edge in EDGES)], "\t"),
        lines([("src", "dst"), *EDGES]).replace("\n", "\r\n").encode("utf-16"),
        lines([("src", "dst"), *EDGES], " , "),
        '"from" "to"\n' + lines([(f'"{n}"', *edge) for n, edge in enumerate(EDGES)], " "),
        "# friends\n" + lines(EDGES, " "),
        lines([("caller", "callee"), *EDGES]),
        lines([("", "0", "1"), *((n, *edge) for n, edge in enumerate(EDGES))]),
        lines([("Who", "", "More"), ("src", "dst", "n"), *((*edge, 1) for edge in EDGES)]),
        lines([("src", "dst", "n"), *((*edge, "1,5") for edge in EDGES)], ";"),
    ],
    ids=range(16),
)
def test_a_lone_edge_table_as_people_save_it(tmp_path, content):
    assert drafted(tmp_path, {"friends.txt": content})[1].edges("_N:_E:_N") == EDGES


def test_parts_become_one_table_and_other_files_are_left_out(tmp_path):
    files = {f"likes-{n}.csv": f"user_id,song_id\n{n},1\n{n},2\n" for n in (1, 2)}
    graph, built, notes = drafted(tmp_path, files | {"notes.json": "{}", "empty.csv": ""})
    assert graph["edges"][0]["data"]["files"] == list(files)
    assert built.edges("user:likes:song") == [("1", "1"), ("1", "2"), ("2", "1"), ("2", "2")]
    assert "notes.json: left out" in notes
    assert "empty.csv: left out" in notes


def test_ids_beyond_the_sample_are_found(tmp_path, monkeypatch):
    monkeypatch.setattr("graphmill.construct.drafting.samples.SAMPLE_BYTES", 100)
    monkeypatch.setattr("graphmill.construct.tables.csv.BLOCK_BYTES", 200)
    (tmp_path / "people.csv").write_text(lines([("id", "age"), *((f"p{n}", n) for n in range(500))]))
    (tmp_path / "knows.csv").write_text("a,b\np400,p401\np400,p499\np450,p401\n")
    result = draft(sorted(tmp_path.iterdir()), tmp_path)
    assert ends(json.loads(result.text)["graph"]) == [("a", "people", "b", "people")]
    assert any("judged by its first" in note for note in result.notes)


def test_tables_with_no_edges_are_refused(tmp_path):
    (tmp_path / "users.csv").write_text("id,age\n1,30\n2,40\n")
    assert (
        "none of these tables seems to hold edges"
        in command("build", "--init", tmp_path / "users.csv", status=2)[1]
    )
    assert "gone.csv" in command("build", "--init", tmp_path / "gone.csv", status=2)[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "nodes", "edges"),
    [("tables/openflights", 7698, 66_771), ("graphs/musae-facebook", 22_470, 171_002)],
)
def test_real_tables(data, tmp_path, folder, nodes, edges):
    metadata = built_from(tmp_path, sorted((data / folder).iterdir()), "--drop-bad-rows")[1].metadata
    assert (metadata["num_nodes_per_type"], metadata["num_edges_per_type"]) == ([nodes], [edges])


def test_a_folder_of_several_tables_is_not_one_table(tmp_path):
    files = {
        "users.csv": "id,age\na,1\nb,2\nc,4\n",
        "follows/east.csv": "src,dst\na,b\na,c\n",
        "follows/west.csv": "src,dst\nb,c\n",
        "notes.json": "{}",
    }
    for name, content in files.items():
        (tmp_path / "tables" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "tables" / name).write_text(content)
    graph, built, notes = built_from(tmp_path, [tmp_path / "tables"])
    assert [entry["data"]["files"] for entry in graph["edges"]] == [["tables/follows"]]
    assert built.edges("_N:_E:_N") == [("a", "b"), ("a", "c"), ("b", "c")]
    assert built.column("_N", "age") == [1, 2, 4] and "notes.json: left out" in notes
    astray = command("build", "--init", tmp_path / "tables", "-o", tmp_path / "no" / "c.json", status=2)
    assert "there is no folder" in astray[1]
    assert "add --init" in command("build", tmp_path / "tables/users.csv", "-o", tmp_path / "b", status=2)[1]


def test_a_parquet_column_name_that_is_not_utf8_is_refused(tmp_path):
    path = tmp_path / "edges.parquet"
    pq.write_table(pa.table({"src": [1, 2], "dst": [2, 3], "zzzz": [0, 0]}), path, store_schema=False)
    config = json.loads(draft([path], tmp_path).text)
    path.write_bytes(path.read_bytes().replace(b"zzzz", b"\xf4zzz"))
    with pytest.raises(gm.InputError, match="cannot be read as Parquet"):
        draft([path], tmp_path)
    with pytest.raises(gm.InputError, match="cannot be read as Parquet"):
        gm.build(config, tmp_path / "built", input_prefix=tmp_path)


def test_a_header_in_a_comment_that_is_not_utf8_asks_for_the_encoding(tmp_path):
    files = {"roads.txt": "# FromNodeId\tToNodeId\tLänge\n1\t2\t5\n2\t3\t6\n".encode("cp1252")}
    with pytest.raises(AssertionError, match="--encoding"):
        drafted(tmp_path, files)
    assert drafted(tmp_path, files, "--encoding", "cp1252")[1].column("_N:_E:_N", "Länge") == [5, 6]


def test_a_header_above_a_column_that_is_mostly_empty_is_no_title(tmp_path):
    files = {"stops.csv": "id,name,x\n1,,2.5\n2,,3.5\n3,,1.5\n", "links.csv": "src,dst\n1,2\n2,3\n"}
    assert drafted(tmp_path, files)[1].column("_N", "x") == [2.5, 3.5, 1.5]
