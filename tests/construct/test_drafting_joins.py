"""A draft joins the tables that belong together, and invents no edges."""

import random

import pytest
from construct.built_graph import command
from construct.drafted import built_from, by_id, drafted, ends, lines, transformations, written

SAME = "_N:_E:_N"


def links(pairs, header=("src", "dst")):
    return lines([header, *pairs])


def as_text(pairs):
    return [tuple(map(str, pair)) for pair in pairs]


@pytest.mark.parametrize("ids", [["ann", "bob", "cy", "di", "ed", "flo"], [1, 2, 3, 4, 5, 6], list("abcdef")])
@pytest.mark.parametrize("columns", [("age", "age", "age"), ("age", "staff", "area")])
def test_one_edge_file_over_several_node_files(tmp_path, ids, columns):
    files = {
        f"{name}.csv": lines([("id", column), *((ids[at], 10 + at) for at in (2 * number, 2 * number + 1))])
        for number, (name, column) in enumerate(zip(("people", "firms", "towns"), columns, strict=True))
    }
    pairs = [(ids[one], ids[other]) for one, other in [(0, 1), (0, 2), (1, 4), (3, 4), (2, 0)]]
    _, built, notes = drafted(tmp_path, files | {"edges.csv": links(pairs)})
    assert built.edges(SAME) == as_text(pairs) and sorted(built.ids("_N")) == list(map(str, ids))
    for at, one in enumerate(ids):
        assert by_id(built, columns[at // 2])[str(one)] == 10 + at
    assert all(name in notes for name in files)


def test_a_part_that_no_edge_touches_is_still_of_its_type(tmp_path):
    files = {
        "train.csv": "id,size,label\nn1,1,x\nn2,2,x\nn3,3,y\n",
        "test.csv": "id,size\nn4,4\n",
        "spare.csv": "id,size\nn5,5\n",
        "edges.csv": "src,dst\nn1,n2\nn4,n3\nn1,n4\n",
    }
    built = drafted(tmp_path, files)[1]
    assert by_id(built, "size") == {f"n{n}": n for n in range(1, 6)}
    assert [one for one, label in by_id(built, "label").items() if label is None] == ["n4", "n5"]


@pytest.mark.parametrize("spell", [str, "p{}".format, lambda n: str(1000 + 97 * n)])
@pytest.mark.parametrize("labelled", [range(40), range(10), range(30, 50)], ids=["all", "some", "others too"])
@pytest.mark.parametrize("keys", [("id", "id"), ("paper_id", "paper_id"), ("node", "paper_id")])
def test_two_tables_with_one_key(tmp_path, spell, labelled, keys):
    last = max(39, labelled[-1])
    files = {
        "labels.csv": lines([(keys[1], "label"), *((spell(n), "ab"[n % 2]) for n in reversed(labelled))]),
        "features.csv": lines([(keys[0], "size"), *((spell(n), n % 7) for n in range(40))]),
        "cites.csv": links((spell(n), spell(last - n)) for n in range(last + 1)),
    }
    built = drafted(tmp_path, files)[1]
    sizes, labels = by_id(built, "size"), by_id(built, "label")
    assert len(sizes) == len(built.edges(SAME)) == last + 1
    assert [sizes[spell(n)] for n in range(40)] == [n % 7 for n in range(40)]
    assert {one for one, label in labels.items() if label is not None} == set(map(spell, labelled))
    assert len({(n % 2, labels[spell(n)]) for n in labelled}) == 2


def test_two_tables_of_features_that_overlap_in_part(tmp_path):
    files = {
        "ages.csv": lines([("id", "age"), *((n, 2 * n) for n in range(30))]),
        "sizes.parquet": {"id": range(20, 50), "size": [3.0 * n for n in range(20, 50)]},
        "knows.csv": links((n, 49 - n) for n in range(50)),
    }
    built = drafted(tmp_path, files)[1]
    assert [by_id(built, "age")["25"], by_id(built, "size")["25"], by_id(built, "age")["45"]] == [
        50,
        75,
        None,
    ]


@pytest.mark.parametrize(
    ("name", "header", "items"),
    [("buys", ("user_id", "item_id"), 50), ("user_item", ("src", "dst"), 50), ("buys", ("src", "dst"), 20)],
)
def test_tables_that_each_number_their_own_rows_stay_apart(tmp_path, name, header, items):
    files = {
        "users.csv": lines([("id", "age"), *((n, 20 + n) for n in range(50))]),
        "items.csv": lines([("id", "price"), *((n, 2 * n) for n in range(items))]),
        f"{name}.csv": links(((n % 50, n * 3 % items) for n in range(80)), header),
    }
    assert ends(drafted(tmp_path, files)[0]) == [(header[0], "user", header[1], "item")]


def test_ids_that_fit_two_tables_stop_the_draft_and_the_cure_works(tmp_path):
    files = {"users.csv": "id,name\n1,Ann\n2,Bob\n", "items.csv": "id,name\n1,Pen\n2,Ink\n"}
    paths = written(tmp_path, files | {"buys.csv": "src,dst\n1,2\n1,1\n"})
    assert '"user_id"' in command("build", "--init", *paths, status=2)[1]
    graph = drafted(tmp_path, files | {"buys.csv": "user_id,item_id\n1,2\n1,1\n"})[0]
    assert ends(graph) == [("user_id", "user", "item_id", "item")]


def test_ids_that_each_type_numbers_afresh_stop_the_draft(tmp_path):
    paths = written(tmp_path, {"edges.csv": "src_type,src,dst_type,dst\nuser,1,item,1\nitem,2,shop,1\n"})
    assert "ids of its own" in command("build", "--init", *paths, status=2)[1]


@pytest.mark.parametrize("as_folder", [False, True])
def test_recbole(tmp_path, as_folder):
    rows = [(1, 2, 4.5, 881250949), (2, 1, 3, 881250950), (3, 2, 1, 881250951)]
    files = {
        "shop/shop.inter": lines(
            [("user_id:token", "item_id:token", "rating:float", "timestamp:float"), *rows], "\t"
        ),
        "shop/shop.user": "user_id:token\tzip:token\n1\t85711\n2\t85711\n3\t94043\n",
        "shop/shop.item": "item_id:token\tprice:float\n1\t2.5\n2\t30\n3\t7\n",
    }
    paths = written(tmp_path, files)
    _, built, _ = built_from(tmp_path, [tmp_path / "shop"] if as_folder else paths)
    assert built.edges("user:inter:item") == as_text(row[:2] for row in rows)
    assert built.column("user:inter:item", "timestamp") == [row[3] for row in rows]
    assert built.column("item", "price") == [2.5, 30, 7]
    assert built.column("user", "zip") == [[1, 0], [1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("spaces", "ids", "kinds"),
    [
        (("", ""), ("nm1", "nm2", "tt1", "tt2"), "actor:ACTED_IN:movie"),
        (("(Person)", "(Film)"), "1212", "Person:ACTED_IN:Film"),
    ],
)
def test_neo4j(tmp_path, spaces, ids, kinds):
    pairs = [(ids[0], ids[2]), (ids[1], ids[3])]
    files = {
        "actors.csv": f"personId:ID{spaces[0]},born:int,:LABEL\n{ids[0]},1964,Actor\n{ids[1]},1961,Actor\n",
        "movies.csv": f"movieId:ID{spaces[1]},year:int,:LABEL\n{ids[2]},1999,Movie\n{ids[3]},2003,Movie\n",
        "roles.csv": lines(
            [
                (f":START_ID{spaces[0]}", "role", f":END_ID{spaces[1]}", ":TYPE"),
                *((one, "Neo", other, "ACTED_IN") for one, other in pairs),
            ]
        ),
    }
    graph, built, _ = drafted(tmp_path, files)
    assert built.edges(kinds) == pairs and built.column(kinds.split(":")[2], "year") == [1999, 2003]
    assert not any("labels" in entry for entry in graph["nodes"])


TRIPLES = [
    ("paris", "capital_of", "france"),
    ("lyon", "in", "france"),
    ("france", "in", "europe"),
    ("berlin", "capital_of", "germany"),
    ("germany", "in", "europe"),
    ("bonn", "in", "germany"),
]


@pytest.mark.parametrize(
    "header",
    [
        "",
        "head relation tail",
        "subject predicate object",
        "h r t",
        "head_id:token relation_id:token tail_id:token",
    ],
)
@pytest.mark.parametrize("parts", [1, 2])
@pytest.mark.parametrize("entities", [False, True])
def test_triples(tmp_path, header, parts, entities):
    top, names = [header.split()] if header else [], sorted({one for row in TRIPLES for one in row[::2]})
    rows = {"train.txt": TRIPLES, "test.txt": [(tail, kind, head) for head, kind, tail in TRIPLES]}
    files = {name: lines([*top, *own], "\t") for name, own in list(rows.items())[:parts]}
    if entities:
        files["entities.csv"] = lines([("id", "size"), *((one, len(one)) for one in names)])
    graph, built, _ = drafted(tmp_path, files)
    triples = [row for own in list(rows.values())[:parts] for row in own]
    assert built.edges(SAME) == [row[::2] for row in triples] and len(graph["nodes"]) == entities
    (relation,) = built.entries(SAME)
    assert built.column(SAME, relation) == [[row[1] == "in", row[1] != "in"] for row in triples]


def test_numbers_that_happen_to_be_ids_make_no_edges(tmp_path):
    rng = random.Random(3)
    header = ("id", "store_id", "users", "w100", "following", "start", "end", "manager_id")
    rows = [(n, *(rng.randrange(50) for _ in header[1:])) for n in range(50)]
    files = {
        "users.csv": lines([header, *rows]),
        "follows.csv": links((rng.randrange(50), rng.randrange(50)) for _ in range(99)),
        "visits.csv": lines([("hour", "day", "count", "age"), *((n % 24, n % 7, n, 30) for n in range(50))]),
    }
    graph, _, notes = drafted(tmp_path, files)
    assert ends(graph) == [("id", "user", "manager_id", "user"), ("src", "user", "dst", "user")]
    assert "visits.csv: left out" in notes


def test_user_1_is_not_movie_1(tmp_path):
    files = {
        "movies.csv": lines([("movieId", "year"), *((n, 1990 + n) for n in range(30))]),
        "ratings.csv": links(((n % 30, n * 7 % 29) for n in range(90)), ("userId", "movieId")),
        "tags.csv": "tag_id,word\n1,odd\n2,long\n",
    }
    graph, _, notes = drafted(tmp_path, files)
    assert ends(graph) == [("userId", "user", "movieId", "movie")] and "tags.csv: left out" in notes


def test_the_key_is_the_column_that_the_edges_use(tmp_path):
    files = {
        "users.csv": lines([("id", "views", "new_id"), *((44891403 + n, n, 9 - n) for n in range(10))]),
        "edges.csv": links((f"{n}.0", 9 - n) for n in range(10)),
    }
    graph, built, _ = drafted(tmp_path, files)
    assert by_id(built, "views")["9"] == 0 and len(built.edges(SAME)) == 10
    assert transformations(graph["nodes"][0]) == {"views": "no-op"}


@pytest.mark.parametrize("header", ["Place.id|Place.id\n", "child|parent\n"])
def test_a_tree_in_which_no_source_repeats(tmp_path, header):
    files = {"place_0_0.csv": "id|area\n1|5\n2|6\n3|7\n", "part_of_0_0.csv": f"{header}2|1\n3|1\n"}
    assert {frozenset(edge) for edge in drafted(tmp_path, files)[1].edges(SAME)} == {
        frozenset("21"),
        frozenset("31"),
    }


def test_the_files_of_a_type_that_a_column_names(tmp_path):
    pairs = [(1, 2), (2, 3), (3, 1), (4, 1)]
    files = {
        "users_eu.csv": "id,age\n1,30\n2,40\n",
        "users_us.csv": "id,age\n3,50\n4,20\n",
        "items.csv": "id,price\n1,3\n2,4\n3,5\n",
        "buys.csv": links(pairs, ("user_id", "item_id")),
    }
    built = drafted(tmp_path, files)[1]
    assert built.edges("user:buys:item") == as_text(pairs) and built.column("user", "age") == [30, 40, 50, 20]


@pytest.mark.parametrize(("name", "is_label"), [("targets", True), ("checked", False)])
def test_classes_under_any_name_for_the_first_nodes(tmp_path, name, is_label):
    files = {
        "nodes.csv": lines([("id", "size"), *((n, n / 7) for n in range(30))]),
        f"{name}.csv": lines([("id", "fraud"), *((n, n % 2) for n in range(10))]),
        "edges.csv": links((n, 29 - n) for n in range(30)),
    }
    graph, built, _ = drafted(tmp_path, files)
    assert built.column("_N", "fraud")[:11] == [0, 1] * 5 + [None]
    assert ("labels" in graph["nodes"][1]) == is_label


def test_a_table_with_two_ids_after_other_columns_holds_edges(tmp_path):
    files = {
        "Person.csv": "since|id|age\n2020-01-01|1|30\n2020-01-02|2|40\n",
        "Post.csv": "since|id|words\n2020-01-01|1|7\n2020-01-02|2|9\n",
        "Person_likes_Post.csv": "since|Person.id|Post.id\n2020-02-01|1|2\n2020-02-02|2|1\n",
    }
    assert ends(drafted(tmp_path, files)[0]) == [("Person.id", "Person", "Post.id", "Post")]


def test_another_id_of_a_table_is_not_taken_for_its_key(tmp_path):
    files = {
        "books.csv": "book_id,shop_book_id\n1,3\n2,1\n3,2\n",
        "ratings.csv": "user_id,book_id\n1,1\n1,2\n2,2\n",
        "shelves.csv": "shop_book_id,shelf_id\n1,1\n1,2\n2,2\n",
    }
    assert [end[1::2] for end in ends(drafted(tmp_path, files)[0])] == [
        ("user", "book"),
        ("shop_book", "shelf"),
    ]


def test_a_key_that_is_neither_first_nor_called_id(tmp_path):
    files = {
        "members.csv": "party,seat,age,handle\nred,1,50,ann\nred,1,60,bob\nblue,2,40,cy\n",
        "follows.csv": links([("ann", "bob"), ("cy", "bob")]),
    }
    assert by_id(drafted(tmp_path, files)[1], "age") == {"ann": 50, "bob": 60, "cy": 40}


def test_a_root_has_no_manager_and_labels_may_be_known_for_only_a_few(tmp_path):
    staff = lines([("id", "manager_id"), ("e0", ""), *((f"e{n}", f"e{n // 2}") for n in range(1, 20))])
    assert len(drafted(tmp_path / "staff", {"staff.csv": staff})[1].edges("_N:_E:_N")) == 19
    files = {
        "labels.csv": lines([("id", "label"), *((f"u{n}", "ab"[n % 2]) for n in range(10))]),
        "links.csv": lines([("src", "dst"), *((f"u{n}", f"u{(n + 1) % 100}") for n in range(100))]),
    }
    built = drafted(tmp_path / "few", files)[1]
    assert (len(built.ids("_N")), built.column("_N", "label").count(None)) == (100, 90)
