"""A file that is written over, as `cp` does, while a graph has it open."""

import shutil

import numpy as np
import pytest

import graphmill as gm
from graphmill.graph import mapped
from graphmill.graph.open_files import File
from graphmill.io import features


def stored(path, scale, seed, *steps):
    graph = gm.kronecker(scale, seed=seed)
    rows = np.random.default_rng(seed).random((graph.num_vertices, 8), np.float32)
    graph = gm.prepare(graph.with_columns(vertex={"x": rows}), *steps)
    gm.write(graph, path)
    return graph


@pytest.mark.parametrize("scale", [5, 10, 12], ids=["smaller", "alike", "larger"])
def test_an_open_store_keeps_its_answers(tmp_path, scale):
    original = stored(tmp_path / "a.gm", 10, 0)
    stored(tmp_path / "b.gm", scale, 1)
    graph = gm.read(tmp_path / "a.gm")
    shutil.copyfile(tmp_path / "b.gm", tmp_path / "a.gm")
    assert (gm.pagerank(graph) == gm.pagerank(original)).all()
    assert (graph.vertex_columns["x"] == original.vertex_columns["x"]).all()


USES = {
    "column": lambda graph: graph.vertex_columns["x"].sum(),
    "subgraph": lambda graph: graph.subgraph(graph.ids[-9:]),
    "model": lambda graph: gm.gnn.random_model("gcn", 8)(graph),
    "quantizer": lambda graph: gm.prepare(graph, "quantize:affine"),
    "write": lambda graph: gm.write(graph, "copy.gm"),
}


@pytest.mark.parametrize("use", USES)
def test_features_that_stay_in_a_changed_store_are_an_error(tmp_path, monkeypatch, use):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(mapped, "LARGE", 1000)
    original = stored("a.gm", 10, 0)
    stored("b.gm", 5, 1)
    graph = gm.read("a.gm")
    USES[use](graph)
    shutil.copyfile("b.gm", "a.gm")
    with pytest.raises(gm.InputError, match=r"a\.gm: the file was changed"):
        USES[use](graph)
    assert (gm.pagerank(graph) == gm.pagerank(original)).all()


def test_a_store_may_be_replaced_while_features_stay_in_it(tmp_path, monkeypatch):
    monkeypatch.setattr(mapped, "LARGE", 1000)
    original = stored(tmp_path / "a.gm", 10, 0)
    graph = gm.read(tmp_path / "a.gm")
    stored(tmp_path / "a.gm", 5, 1)
    assert (graph.vertex_columns["x"] == original.vertex_columns["x"]).all()


@pytest.mark.parametrize("is_large", [False, True])
def test_features_from_a_changed_npy_file_are_the_old_ones_or_an_error(tmp_path, monkeypatch, is_large):
    if is_large:
        for module in (mapped, features):
            monkeypatch.setattr(module, "LARGE", 100)
    graph, model, rows = gm.grid(20), gm.gnn.random_model("gcn", 8), np.ones((400, 8), np.float32)
    np.save(tmp_path / "x.npy", rows)
    read = features._from_npy(tmp_path / "x.npy", graph)
    np.save(tmp_path / "x.npy", rows[:3])
    if is_large:
        with pytest.raises(gm.InputError, match="the file was changed"):
            model(graph, read)
    else:
        assert (model(graph, read) == model(graph, rows)).all()


@pytest.mark.parametrize("during", [False, True], ids=["before a pass", "during a pass"])
def test_edges_that_stay_in_a_changed_store_are_an_error(tmp_path, monkeypatch, during):
    original = stored(tmp_path / "a.gm", 10, 0, "reorganize:grid")
    stored(tmp_path / "b.gm", 12, 1, "reorganize:grid")
    graph = gm.read(tmp_path / "a.gm", memory_limit="8M")
    assert np.allclose(gm.pagerank(graph), gm.pagerank(original))
    shutil.copyfile(tmp_path / "b.gm", tmp_path / "a.gm")
    if during:  # so that only the kernel can notice
        monkeypatch.setattr(File, "require_unchanged", lambda _: None)
    with pytest.raises(gm.InputError, match="changed or cut short while it was open"):
        gm.pagerank(graph)
