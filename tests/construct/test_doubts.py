"""What stops `build`, and `gs-processing` lets pass as GSProcessing does."""

import json

import pytest
from construct.built_graph import csv_data, edge_entry, feature, node_entry, write_inputs

import graphmill as gm

FILES = {
    "n.csv": "id,a,b,list,y\n1,-1,5,1;2,p\n2,1,6,3,q\n",
    "e.csv": "src,dst\n1,2\n",
    "one.parquet": {"id": ["1"]},
}
EDGES = [edge_entry("u:to:u", csv_data("e.csv"))]
OVERLAPPING = {"train": ["one.parquet"], "valid": [], "test": ["one.parquet"], "column": ["id"]}
LABEL = {"column": "y", "type": "classification"}
GS_PROCESSING = "gs-processing --input-prefix . --config-filename config.json --output-prefix ../out"


def write(folder, **entry):
    write_inputs(folder, FILES, nodes=[node_entry("u", csv_data("n.csv"), **entry)], edges=EDGES)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"labels": [LABEL | {"split_rates": {}}]}, 'unknown key (did you mean "split_rate"?)'),
        ({"labels": [LABEL | {"custom_split_filenames": OVERLAPPING}]}, "1 row is in more than one"),
        ({"features": [feature("a", "numerical", normalizer="standard")]}, "divides by the sum"),
        ({"features": [feature("list", "no-op", separator=";")]}, "vectors of 1 to 2 numbers"),
    ],
)
def test_only_gs_processing_goes_on(cli, tmp_path, monkeypatch, caplog, entry, message):
    (tmp_path / "in").mkdir()
    monkeypatch.chdir(tmp_path / "in")
    write(tmp_path / "in", **entry)
    for line in ("build config.json -o ../out", f"{GS_PROCESSING} --strict"):
        assert message in cli(line, 2) and not (tmp_path / "out").exists()
    cli(GS_PROCESSING)
    assert message in caplog.text and (tmp_path / "out/metadata.json").exists()


def test_the_cures_for_ragged_vectors_and_a_zero_sum(tmp_path):
    features = [
        feature("list", "no-op", separator=";", truncate_dim=1),
        feature("a", "numerical", normalizer="min-max"),
    ]
    write(tmp_path, features=features)
    gm.build(tmp_path / "config.json", tmp_path / "out")
    columns = gm.read(tmp_path / "out").vertex_columns
    assert (columns["list"].tolist(), columns["a"].tolist()) == ([[1], [3]], [0, 1])


def test_a_config_that_asks_for_reverse_edges_gets_them_unless_a_flag_says_otherwise(cli, tmp_path):
    write(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    config["graph"]["add_reverse_edges"] = True
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert "contradicts --no-reverse-edges" in cli("build config.json -o out --no-reverse-edges", 2)
    assert cli("build config.json -o out --json")["graph"]["edges"] == 2


def test_a_word_for_true_that_graphstorm_takes_for_false_is_refused(cli):
    assert "write true or false" in cli(f"{GS_PROCESSING} --add-reverse-edges yes", 2)
