"""`gs-repartition`, on folders cut at random, on the original's output and on ours."""

import json
import shutil

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from construct.built_graph import Built, command, csv_data, edge_entry, files_in, process, write_inputs
from construct.mock_s3 import bucket, s3_server  # noqa: F401

UPDATED = "updated_row_counts_metadata.json"


def repartition(prefix, *flags, status=0):
    return command("gs-repartition", "--input-prefix", prefix, *flags, status=status)


def contents(folder):
    return {name: path.read_bytes() for name, path in files_in(folder).items()}


def write_graph(folder, cut=None, seed=0):
    """Twenty rows in each dataset, cut as `cut` says or else at random."""
    rng, rows = np.random.default_rng(seed), np.arange(20)

    def entry(name, **columns):
        counts = (cut or {}).get(name) or rng.multinomial(
            20, rng.dirichlet([1] * rng.integers(1, 6))
        ).tolist()
        paths = [f"data/{name}/parquet/{index}.parquet" for index in range(len(counts))]
        (folder / paths[0]).parent.mkdir(parents=True)
        for path, count, stop in zip(paths, counts, np.cumsum(counts), strict=True):
            pq.write_table(pa.table(columns).slice(stop - count, count), folder / path, row_group_size=3)
        return {"format": {"name": "parquet", "delimiter": ""}, "data": paths, "row_counts": counts}

    shared = {"y": entry("y", y=rows * 2), "m": entry("m", m=rows % 2)}
    nodes = {
        "x": entry("x", x=[[row, -row] for row in rows]),
        "z": entry("z", z=-rows),
        "kind": entry("kind", kind=rows),
    }
    metadata = {
        "node_data": {"a": nodes},
        "edge_data": {"a:reviews:a": {"w": entry("w", w=rows / 2), **shared}, "a:reviews-rev:a": shared},
        "edges": {
            "a:reviews:a": entry("e", s=rows, d=rows[::-1]),
            "a:reviews-rev:a": entry("r", d=rows[::-1], s=rows),
        },
        "graph_info": {
            "ntype_label_property": ["kind"],
            "etype_label_property": ["y"],
            "etype_to_label_masks": {"a:reviews:a": ["m"]},
        },
        "graph_name": "kept",
    }
    (folder / "metadata.json").write_text(json.dumps(metadata))
    return metadata


def entries(metadata):
    data = {**metadata["node_data"], **metadata["edge_data"]}
    named = {(kind, name): entry for kind in data for name, entry in data[kind].items()}
    return named | {(kind, None): entry for kind, entry in metadata["edges"].items()}


def check(folder, before, flat):
    """The same rows, cut alike within a type and its reverse; `flat` files say their shape."""
    built, cuts = Built(folder), {}
    for (kind, name), entry in entries(built.metadata).items():
        assert repr(built.table(entry).to_pydict()) == repr(
            built.table(entries(before)[kind, name]).to_pydict()
        )
        group = frozenset(kind.replace("-rev", "").split(":"))
        assert cuts.setdefault(group, entry["row_counts"]) == entry["row_counts"]
        for part in built.parts(entry):
            shape = (part.schema.metadata or {}).get(b"shape")
            assert shape == (f"({len(part)},)".encode() if name in flat else None)
    return built.metadata


@pytest.mark.parametrize("seed", range(6))
def test_rows_keep_their_order_and_no_file_is_changed(tmp_path, monkeypatch, seed):
    monkeypatch.setattr("graphmill.construct.repartition._BATCH_VALUES", 4)
    metadata = write_graph(tmp_path, seed=seed)
    before = contents(tmp_path)
    repartition(tmp_path, "--streaming", "True")
    assert check(tmp_path, metadata, {"kind", "y", "m"})["graph_name"] == "kept"
    after = contents(tmp_path)
    assert before.items() <= after.items()
    repartition(tmp_path)
    assert contents(tmp_path) == after


def test_the_commonest_cut_wins_and_is_not_copied(tmp_path):
    metadata = write_graph(tmp_path, {"x": [20], "z": [5, 0, 15], "kind": [5, 0, 15]})
    (tmp_path / "metadata.json").rename(tmp_path / "in.json")
    repartition(tmp_path, "--input-metadata-file-name", "in.json", "--updated-metadata-file-name", "out.json")
    updated = json.loads((tmp_path / "out.json").read_text())["node_data"]["a"]
    assert updated["x"]["row_counts"] == [5, 0, 15]
    assert updated["z"] == metadata["node_data"]["a"]["z"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"row_counts": [11, 9]}, "the metadata counts [11, 9] rows, but the files have [10, 10]"),
        ({"data": ["data/z/parquet/0.parquet"], "row_counts": [10]}, '"z" of a has 10 rows, against 20'),
        ({"data": ["../elsewhere.parquet"]}, "is outside"),
        ({"data": ["gone.parquet"]}, "gone.parquet"),
        ({"data": ["metadata.json"]}, "cannot be read as Parquet"),
        ({"format": {"name": "csv"}}, 'node_data.a.z.format.name: should be "parquet"'),
    ],
)
def test_a_damaged_folder_is_left_as_it_was(tmp_path, change, message):
    metadata = write_graph(tmp_path, {"z": [10, 10]})
    metadata["node_data"]["a"]["z"] |= change
    (tmp_path / "metadata.json").write_text(json.dumps(metadata))
    before = contents(tmp_path)
    assert message in repartition(tmp_path, status=2)[1]
    assert contents(tmp_path) == before


def test_wrong_places_are_refused(tmp_path):
    assert "there is no" in repartition(tmp_path, status=2)[1]
    write_graph(tmp_path)
    assert (
        "is the input"
        in repartition(tmp_path, "--updated-metadata-file-name", "./metadata.json", status=2)[1]
    )


def test_an_interrupted_run_leaves_nothing(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    write_graph(tmp_path)
    before = sorted(tmp_path.rglob("*"))
    monkeypatch.setattr("graphmill.construct.repartition.encode", interrupt)
    repartition(tmp_path, status=130)
    assert sorted(tmp_path.rglob("*")) == before


def test_our_own_output_needs_no_change(tmp_path):
    edge = edge_entry("a:r:b", csv_data("e.csv"), labels=[{"type": "regression", "column": "y"}])
    source = write_inputs(tmp_path / "in", {"e.csv": "src,dst,y\n1,2,3\n4,5,6\n7,8,9\n"}, edges=[edge])
    process(source, tmp_path / "out", "--num-output-files", 2)
    before = contents(tmp_path / "out")
    assert "0 of 6" in repartition(tmp_path / "out")[0]
    assert contents(tmp_path / "out") == before


def test_the_originals_output_is_cut_as_the_original_cuts_it(data, tmp_path):
    expected = Built(data / "graphstorm/small_heterogeneous_graph/expected/layout-only-two-files")
    ignored = shutil.ignore_patterns("parquet-repartitioned-*", UPDATED)
    folder = shutil.copytree(expected.folder, tmp_path / "graph", ignore=ignored)
    for path in [folder, *folder.rglob("*")]:
        path.chmod(0o755)
    repartition(folder)
    flat = {"gender", "train_mask", "val_mask", "test_mask"}
    ours = entries(check(folder, expected.json("metadata.json"), flat))
    for key, entry in entries(expected.metadata).items():
        assert ours[key]["row_counts"] == entry["row_counts"]
        assert repr(Built(folder).table(ours[key]).to_pydict()) == repr(expected.table(entry).to_pydict())


@pytest.mark.slow
def test_on_s3(bucket, tmp_path):  # noqa: F811
    metadata = write_graph(tmp_path / "graph")
    repartition(bucket.upload(tmp_path / "graph", "graph"))
    repartition(tmp_path / "graph")
    check(bucket.download("graph", tmp_path / "back"), metadata, {"kind", "y", "m"})
    assert contents(tmp_path / "back") == contents(tmp_path / "graph")


def test_a_schema_that_cannot_be_written_is_named(tmp_path):
    write_graph(tmp_path, {"m": [20]})
    path = tmp_path / "data/m/parquet/0.parquet"
    pq.write_table(pa.table({"m": pa.nulls(20)}), path, store_schema=False)
    optional, required = b"\x25\x02\x18\x01m", b"\x25\x00\x18\x01m"
    path.write_bytes(path.read_bytes().replace(optional, required))
    assert "must be nullable" in repartition(tmp_path, status=2)[1]
