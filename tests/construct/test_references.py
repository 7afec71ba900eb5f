"""The embedded engine against the outputs of GraphStorm's GSProcessing. Spark's turn is in test_spark.py."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from construct.built_graph import Built
from construct.references import TWO_FILES, WITH_TOKENIZER, WITHOUT_MODEL, Reference

CASES = [*WITHOUT_MODEL, *(pytest.param(case, marks=pytest.mark.slow) for case in WITH_TOKENIZER)]


@pytest.mark.parametrize("files", [1, pytest.param(3, marks=pytest.mark.slow)])
@pytest.mark.parametrize("case", CASES)
def test_output_matches_the_original(data, tmp_path, case, files):
    reference = Reference(data, case, tmp_path)
    reference.check(reference.build(tmp_path / "out", "duckdb", files))


@pytest.mark.slow
def test_layout_in_two_files_matches_the_original(data, tmp_path):
    reference = Reference(data, TWO_FILES, tmp_path)
    built = reference.build(tmp_path / "out", "duckdb", files=2)
    reference.check(built, values=False)  # the original's rows are out of order here
    assert len(built.entries("user")["age"]["data"]) == 2
    assert built.column("user", "age") == [30, 22, 33, 29, 22]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("item", "num_gauss_ties"),
        ("item", "multicat"),
        ("item", "train_mask"),
        ("shop", "train_mask"),
        ("user:buys:item", "label"),
        ("item:similar:item", "hard_neg_list"),
    ],
)
def test_the_comparison_notices_a_column_shifted_by_one_row(data, tmp_path, name, column):
    reference = Reference(data, "all_transforms/gsprocessing-config", tmp_path)
    built = reference.build(tmp_path / "out", "duckdb")
    path = built.folder / built.entries(name)[column]["data"][0]
    table = pq.read_table(path)
    pq.write_table(pa.concat_tables([table[1:], table[:1]]), path)
    with pytest.raises(AssertionError):
        reference.check(Built(built.folder))
