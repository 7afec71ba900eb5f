"""Errors about partitions, builds and models name the option as its user types it, and that option works."""

import re

import numpy as np
import pytest
from construct.built_graph import csv_data, edge_entry, node_entry, write_inputs

import graphmill as gm


def advice(call):
    """The message of the error that a call from Python raises."""
    with pytest.raises(gm.GraphmillError) as error:
        call()
    assert not re.search(r"\s--[a-z]", str(error.value))
    return str(error.value)


def test_vertices_and_edges_that_an_assignment_lacks(tmp_path):
    old, new = gm.Graph.from_edges([0, 1], [1, 2]), gm.Graph.from_edges([0, 1, 2], [1, 2, 3])
    for method, size in (("ldg", 4), ("hdrf", 3)):
        gm.partition(old, method, parts=2).write(path := tmp_path / f"{method}.csv")
        assert "extend=True" in advice(lambda: gm.Partition.read(path, new))
        assert len(gm.Partition.read(path, new, extend=True).assignment) == size


def test_a_method_that_needs_the_whole_graph(cli):
    gm.write(gm.grid(3), "g.gm")
    limited = gm.read("g.gm", memory_limit="64M")
    assert "leave out memory_limit=" in advice(lambda: gm.partition(limited, "ne", parts=2))
    assert "leave out --memory-limit" in cli("partition g.gm --method ne --parts 2 --memory-limit 64M", 2)
    assert gm.partition(gm.read("g.gm"), "ne", parts=2).parts == gm.partition(limited, "hdrf", parts=2).parts


def test_the_number_of_parts_and_the_column_to_balance(cli):
    graph = gm.grid(3).with_columns(vertex={"seen": np.arange(9) < 4})
    gm.write(graph, "g.gm")
    assert "parts=8" in advice(lambda: gm.partition(graph, "ldg", parts=None))
    assert "--parts 8" in cli("partition g.gm --method ldg", 2)
    assert "balance_train=True" in advice(lambda: gm.partition(graph, "ldg", parts=2, train_column="seen"))
    assert "balance_train=true" in cli("partition g.gm --method ldg,train_column=seen --parts 2", 2)
    owners = gm.partition(graph, "ldg", parts=2, train_column="seen", balance_train=True).assignment
    assert np.bincount(owners[:4]).tolist() == [2, 2]
    cli("partition g.gm --method ldg,train_column=seen,balance_train=true --parts 2")


def test_each_kind_of_assignment_is_pointed_to_its_reader(tmp_path):
    graph, theirs = gm.grid(3), tmp_path / "out/partition_assignment"
    gm.partition(graph, "chunk", parts=2).write(ours := tmp_path / "ours.csv")
    first = gm.write_distdgl(graph, tmp_path / "out", assignment=gm.Partition.read(ours, graph))
    assert gm.write_distdgl(graph, tmp_path / "by_id", assignment=ours) == first
    assert "write_distdgl" in advice(lambda: gm.Partition.read(theirs, graph))
    assert gm.write_distdgl(graph, tmp_path / "again", assignment=theirs) == first


def test_a_repeated_node_and_a_master_without_spark(cli, tmp_path):
    nodes, edges = [node_entry("u", csv_data("n.csv"))], [edge_entry("u:to:u", csv_data("e.csv"))]
    write_inputs(tmp_path, {"n.csv": "id\n1\n2\n1\n", "e.csv": "src,dst\n1,2\n"}, nodes=nodes, edges=edges)
    assert "keep_first=True" in advice(lambda: gm.build("config.json", "out"))
    assert "--keep-first" in cli("build config.json -o out", 2)
    assert gm.build("config.json", "out", keep_first=True).nodes == {"_N": 2}
    assert "engine='spark'" in advice(lambda: gm.build("config.json", "out", master="local"))
    assert "engine='spark'" in advice(lambda: gm.write_distdgl("out", "parts", 2, master="local"))
    assert "--engine spark" in cli("build config.json -o out --master local", 2)


def test_features_and_labels_under_other_names(cli):
    graph, model = gm.grid(2).with_columns(vertex={"a": [1.0, 2, 3, 4]}), gm.gnn.random_model("gcn", 1)
    assert "features=" in advice(lambda: model(graph))
    assert np.array_equal(model(graph, features="a"), model(graph, np.array([1.0, 2, 3, 4])))
    assert "column=NAME" in advice(lambda: gm.prepare(graph, "quantize:fp16"))
    assert np.asarray(gm.prepare(graph, "quantize:fp16,column=a").vertex_columns["a"]).sum() == 10
    gm.write(graph, "g.gm")
    gm.gnn.load("gcn", model.weights).save("w.safetensors")
    assert "--features" in cli("infer gcn g.gm --weights w.safetensors", 2)
    cli("infer gcn g.gm --weights w.safetensors --features a")
