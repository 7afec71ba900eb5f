import csv

import pytest
from typed_fixture import VERTICES, by_type, shops

import graphmill as gm
from graphmill.analytics.registry import ALGORITHMS

KEYS = [(name, str(id_)) for name, ids in VERTICES.items() for id_ in ids]


@pytest.fixture(autouse=True)
def _store(tmp_path):
    gm.write(shops(), tmp_path / "shops.gm")


def rows(name):
    with open(name, newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("algorithm", [name for name in ALGORITHMS if name != "bipartite-matching"])
def test_every_algorithm_verifies(cli, algorithm):
    flags = "--source user:1 --sink shop:7" * (algorithm == "max-flow")
    assert cli(f"run {algorithm} shops.gm --prep reorder:degree --verify --json -o out.csv {flags}")[
        "verified"
    ]


def test_results_have_the_type_and_the_own_id(cli):
    cli("run bfs shops.gm --source 1 --undirected -o depths.csv")
    found = rows("depths.csv")
    assert list(found[0]) == ["type", "id", "depth"]
    assert [(row["type"], row["id"]) for row in found] == KEYS
    assert [row["depth"] for row in found] == ["1", "0", "1", "", "2", "1", "2", "3", "3"]
    cli("run spanning-forest shops.gm -o forest.csv")
    assert {"src_type": "item", "src": "2", "dst_type": "shop", "dst": "007"} in rows("forest.csv")


def test_an_ambiguous_source_is_refused(cli):
    assert "'7' is an id of item and of shop; say which, as in item:7" in cli(
        "run bfs shops.gm --source 7", 2
    )


def test_prep_keeps_the_types_and_info_counts_them(cli):
    cli("prep shops.gm --prep reorder:rcm -o moved.gm")
    assert by_type(gm.read("moved.gm")) == by_type(shops())
    assert cli("info moved.gm --json")["statistics"]["edge_types"]["user:buys:item"] == 4
    assert "item:sold by:shop" in cli("info moved.gm")


def test_inference_equals_that_on_the_homogeneous_view(cli):
    gm.write(shops().homogeneous(), "plain.gm")
    cli("infer gcn shops.gm -o typed.csv")
    cli("infer gcn plain.gm -o plain.csv")
    assert [(row["type"], row["id"]) for row in rows("typed.csv")] == KEYS
    assert [row["out_0"] for row in rows("typed.csv")] == [row["out_0"] for row in rows("plain.csv")]
