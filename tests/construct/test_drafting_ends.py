"""`build --init` and `read` take the same columns for the ends of an edge."""

import json

import pytest

import graphmill as gm
from graphmill.construct.drafting.writing import draft

ROWS = "1,2\n2,3\n3,1\n1,3\n"


def drafted_ends(folder, **tables):
    for name, text in tables.items():
        (folder / f"{name}.csv").write_text(text)
    edges = json.loads(draft(sorted(folder.iterdir()), folder).text)["graph"]["edges"]
    return [[edge[end][key] for end in ("source", "dest") for key in ("column", "type")] for edge in edges]


@pytest.mark.parametrize(
    ("source", "target", "kind"),
    [
        ("sender", "receiver", "node"),
        ("u", "v", "node"),
        ("follower", "followee", "node"),
        ("user1", "user2", "user"),
        ("src_uuid", "dst_uuid", "node"),
        ("source_id:token", "target_id:token", "node"),
        (":START_ID(Person)", ":END_ID(Person)", "Person"),
    ],
)
def test_names_tell_the_source_wherever_it_stands(tmp_path, source, target, kind):
    assert drafted_ends(tmp_path, links=f"{target},{source}\n{ROWS}") == [[source, kind, target, kind]]
    sources, targets = gm.read(tmp_path / "links.csv").edges()[:2]
    assert sorted(zip(sources, targets, strict=True)) == [(1, 3), (2, 1), (3, 1), (3, 2)]


def test_a_type_suffix_is_no_part_of_a_type(tmp_path):
    found = drafted_ends(tmp_path, rates=f"user_id:token,item_id:token\n{ROWS}")
    assert found == [["user_id:token", "user", "item_id:token", "item"]]


@pytest.mark.parametrize("pair", ["a,b", "phone1,phone2", "row,col"])
def test_columns_that_merely_come_in_pairs_leave_a_table_its_nodes(tmp_path, pair):
    found = drafted_ends(tmp_path, users=f"id,{pair}\n1,1,2\n2,2,3\n3,3,1\n", links=f"src,dst\n{ROWS}")
    assert found == [["src", "user", "dst", "user"]]
