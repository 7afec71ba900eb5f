import json
from pathlib import Path

import pytest
from construct.built_graph import Built, command, csv_data, edge_entry, node_entry, write_inputs
from support import run_python

PLACES = "gs-processing --input-prefix my-shop --output-prefix out --config-filename config.json"


@pytest.fixture(autouse=True)
def _tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"users.csv": "id\nann\nbob\n", "buys.csv": "src,dst\nann,tea\nbob,tea\neve,jam\n"}
    nodes, edges = (
        [node_entry("user", csv_data("users.csv"))],
        [edge_entry("user:buys:item", csv_data("buys.csv"))],
    )
    write_inputs(tmp_path / "my-shop", files, nodes=nodes, edges=edges)


def test_the_report_for_people():
    out, err = command("build", "my-shop/config.json", "-o", "out", "--drop-bad-rows")
    assert out.startswith("4 vertices, 2 edges") and "Bad data: 1 row dropped" in out
    assert "buys.csv, line 4: src = 'eve', dst = 'jam'" in err


def test_the_report_as_json(cli):
    flags = "--json --reverse-edges --drop-bad-rows --threads 3 --memory-limit 1G"
    report = cli(f"build my-shop/config.json -o out {flags}")
    assert report["graph"] == {"vertices": 4, "edges": 4, "directed": True}
    assert (report["dropped"], report["bad_data"][0]["samples"][0]["line"]) == (1, 4)
    assert {"read", "join", "write"} <= {phase["name"] for phase in report["phases"]}
    assert report["environment"]["threads"] == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("build my-shop/config.json", "-o DIR"),
        ("build my-shop/users.csv my-shop/buys.csv -o out", "--init"),
        ("build nothing.json -o out", "nothing.json"),
        ("build my-shop -o out", "my-shop"),
        ("build my-shop/config.json -o out", "leave those rows out with --drop-bad-rows"),
        ("build my-shop/config.json -o out --like nothing", "--like: there is no"),
        ("build my-shop/config.json -o out --like my-shop", "give a folder that a build wrote"),
        ("build my-shop/config.json -o out --like my-shop/users.csv", "holds no record"),
        ("build my-shop/config.json -o out --strict", "line 4"),
        ("build --init my-shop/buys.csv -o my-shop/config.json", "may hold your edits"),
        (f"{PLACES} --num 2", "--num-output-files or --num-s3-threads"),
        (f"{PLACES} --num-s3-threads 0", "--num-s3-threads"),
        (f"{PLACES} --graph-name a.b", "graph name"),
        (f"{PLACES} --add-reverse-edges", "requires an argument"),
    ],
)
def test_mistakes(cli, line, message):
    assert message in cli(line, status=2)
    assert not Path("out").exists()


def test_flags_from_a_file(cli):
    Path("flags.toml").write_text("[build]\nreverse-edges = true\ndrop-bad-rows = true\noutput = 'out'\n")
    assert cli("build my-shop/config.json --config flags.toml --json")["graph"]["edges"] == 4


def test_a_drafted_config_builds(cli):
    printed = cli("build --init my-shop/users.csv my-shop/buys.csv")
    cli("build --init my-shop/users.csv my-shop/buys.csv -o drafted.json")
    assert json.loads(printed) == json.loads(Path("drafted.json").read_text())
    assert cli("build drafted.json -o out --json --drop-bad-rows")["graph"]["edges"] >= 2


def test_the_defaults_of_gs_processing(cli):
    cli(f"{PLACES} --threads 2")
    built = Built("out")
    assert built.json("launch_arguments.json") == {
        "input_prefix": str(Path("my-shop").absolute()),
        "output_prefix": str(Path("out").absolute()),
        "config_filename": "config.json",
        "num_output_files": -1,
        "add_reverse_edges": True,
        "log_level": "INFO",
        "graph_name": None,
        "do_repartition": False,
        "num_s3_threads": 16,
    }
    assert built.metadata["graph_name"] == "my-shop"
    assert built.metadata["edges"]["item:buys-rev:user"]["row_counts"] == [1, 1]


@pytest.mark.parametrize(("value", "types"), [("TRUE", 2), ("1", 2), ("False", 1), ("no", 1)])
def test_flags_may_be_cut_short_and_booleans_take_a_value(value, types):
    line = f"gs-processing --in my-shop --o=out --config config.json --a {value} --num-o -1 --l ERROR --d 1"
    _, err = command(*line.split())
    assert len(Built("out").metadata["edge_type"]) == types
    assert not err


def test_a_build_does_not_import_numba():
    script = (
        "import atexit, sys; from graphmill.cli.main import main;"
        "atexit.register(lambda: print('numba' in sys.modules));"
        "main(['build', 'my-shop/config.json', '-o', 'out', '--json', '--drop-bad-rows'])"
    )
    done = run_python("-c", script)
    assert (done.returncode, done.stdout.split()[-1]) == (0, "False"), done.stderr
