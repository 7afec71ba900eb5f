"""Train in January, serve in February: whatever was there before keeps its values and its prediction."""

import json

import numpy as np
import pytest
from construct.built_graph import Built, assert_identical, command, process, write_inputs
from construct.months import assert_kept, grown, january, write_month
from spark_cluster import spark  # noqa: F401

import graphmill as gm
from graphmill.gnn.weight_files import write_weights

# ruff: noqa: F811


def outputs_by_id(model, folder):
    graph = gm.read(folder)
    return dict(zip((tuple(one.split(":")) for one in graph.ids), model(graph), strict=True))


def near(folder, node, hops):
    """The nodes within so many edges, in either direction."""
    built, found = Built(folder), {node}
    edges = [
        {(kind.split(":")[0], src), (kind.split(":")[2], dst)}
        for kind in built.metadata["edge_type"]
        for src, dst in built.edges(kind)
    ]
    for _ in range(hops):
        found = found.union(*(ends for ends in edges if ends & found))
    return found


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_old_vertices_keep_features_labels_splits_and_predictions(tmp_path, seed):
    random = np.random.default_rng(seed)
    old, new, weights, tables = (
        tmp_path / "old",
        tmp_path / "new",
        tmp_path / "w.safetensors",
        january(random),
    )
    gm.build(write_month(tmp_path / "jan", tables), old, reverse_edges=bool(seed % 2), seed=seed)
    name = ("sage", "gat", "gat", "sage")[seed]
    gm.train(name, gm.read(old), labels="plan", epochs=3, normalize_features=seed > 1).save(weights)
    model = gm.gnn.load(name, weights)
    config = write_month(tmp_path / "feb", grown(tables, random), ("csv", "parquet")[seed // 2])

    gm.build(config, new, reverse_edges=bool(seed % 2), seed=seed)
    with pytest.raises(gm.InputError, match="like="):
        model(gm.read(new))

    gm.build(config, new, like=weights)
    assert_kept(old, new)
    before, after = outputs_by_id(model, old), outputs_by_id(model, new)
    unchanged = before.keys() - near(old, ("user", "u0"), 1)
    assert len(unchanged) > 50
    assert all(np.allclose(before[node], after[node], atol=1e-5) for node in unchanged)
    assert not np.allclose(before["user", "u0"], after["user", "u0"], atol=1e-5)


@pytest.mark.slow
def test_both_engines_agree(tmp_path, spark):
    random = np.random.default_rng(9)
    tables = january(random)
    later = grown(tables, random)
    later["users"]["age"][later["users"]["id"].index("u100")] = "old"
    first, second = write_month(tmp_path / "jan", tables), write_month(tmp_path / "feb", later)
    spark.conf.set("spark.graphmill.rowsPerTask", "100")
    try:
        for engine in ("duckdb", "spark"):
            old, new = tmp_path / f"old_{engine}", tmp_path / f"new_{engine}"
            gm.build(first, old, engine=engine, reverse_edges=True, parts=2)
            assert gm.build(second, new, engine=engine, like=old, drop_bad_rows=True, parts=2).dropped > 1
    finally:
        spark.conf.unset("spark.graphmill.rowsPerTask")
    for month in ("old", "new"):
        assert_identical(tmp_path / f"{month}_duckdb", tmp_path / f"{month}_spark")
    assert_kept(tmp_path / "old_duckdb", tmp_path / "new_spark")


@pytest.mark.slow
def test_a_model_serves_on_the_partitions_of_its_graph(tmp_path):
    gm.build(write_month(tmp_path / "jan", january(np.random.default_rng(0))), built := tmp_path / "built")
    model = gm.train("sage", gm.read(built), labels="plan", epochs=2)
    command(
        "partition",
        built,
        "--method",
        "random",
        "--parts",
        2,
        "--format",
        "distdgl",
        "-o",
        tmp_path / "parts",
    )
    whole, parted = outputs_by_id(model, built), outputs_by_id(model, tmp_path / "parts" / "dist_graph")
    assert all(np.allclose(whole[node], parted[node], atol=1e-5) for node in whole)


@pytest.mark.slow
def test_weights_with_no_record_stop_at_categories_that_are_now_in_order_of_name(tmp_path):
    files = {"n.csv": "id,kind,y\n" + "".join(f"{n},{'abb'[n % 3]},{n % 2}\n" for n in range(60))}
    node = {"node_type": "u", "node_id_col": "id", "format": {"name": "csv"}, "files": "n.csv"}
    node["features"] = [{"feature_col": "kind", "transform": {"name": "to_categorical"}}]
    node["labels"] = [{"label_col": "y", "task_type": "classification", "split_pct": [0.4, 0.3, 0.3]}]
    config = write_inputs(tmp_path / "in", files) / "config.json"
    config.write_text(json.dumps({"nodes": [node], "edges": []}))
    process(config.parent, old := tmp_path / "old")  # whose order is by count
    trained = gm.train("gcn", gm.read(old), epochs=2)
    described = {"model": "gcn", "settings": dict(trained.settings), "origin": trained.origin}
    write_weights(trained.weights, described, tmp_path / "w.safetensors")
    model = gm.gnn.load("gcn", tmp_path / "w.safetensors")
    with pytest.raises(gm.InputError, match=r"(?s)'kind' has its categories in order of name.*like="):
        model(gm.read(gm.build(config, tmp_path / "new").output))
    assert np.array_equal(
        model(gm.read(gm.build(config, tmp_path / "new", like=old).output)), trained(gm.read(old))
    )
