"""No row is ever out of place, however the input and the work are cut. Spark's turn is in test_spark.py."""

import pytest
from construct.aligned_tables import AlignedTables
from construct.built_graph import Built, assert_identical, process

import graphmill as gm


@pytest.mark.parametrize(
    "seed", [0, 1, 2, 3, *(pytest.param(n, marks=pytest.mark.slow) for n in range(4, 12))]
)
def test_features_labels_and_masks_stay_with_their_ids(tmp_path, monkeypatch, seed):
    tables = AlignedTables(tmp_path / "in", seed, homogeneous=seed % 3 == 0)
    files = ("--num-output-files", [2, 7, 1, 3, 5][seed % 5])
    gm.set_threads(1)
    process(tables.folder, tmp_path / "whole", *files)
    tables.check(Built(tmp_path / "whole"))

    gm.set_threads(2 + seed % 5)
    monkeypatch.setattr("graphmill.construct.tables.csv.BLOCK_BYTES", 300)
    monkeypatch.setattr("graphmill.construct.tables.parquet.PIECE_BYTES", 1)
    process(tables.folder, tmp_path / "cut", *files)
    assert_identical(tmp_path / "whole", tmp_path / "cut")


def test_drawn_masks_do_not_depend_on_the_number_of_files(tmp_path):
    tables = AlignedTables(tmp_path / "in", 0)
    for files in (1, 5):
        process(tables.folder, tmp_path / f"out{files}", "--num-output-files", files)
    for name in ("user", "user:buys:item"):
        assert Built(tmp_path / "out1").rows(name) == Built(tmp_path / "out5").rows(name)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [2, 3], ids=["csv", "parquet"])
def test_rows_stay_aligned_over_many_batches(tmp_path, seed):
    tables = AlignedTables(tmp_path / "in", seed, users=30_000, edges=300_000)
    gm.set_threads(4)
    process(tables.folder, tmp_path / "out", "--num-output-files", 3)
    tables.check(Built(tmp_path / "out"))
