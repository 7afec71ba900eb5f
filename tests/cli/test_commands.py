import json
import re
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
from pyarrow import parquet
from support import REORDERINGS, run_python

import graphmill as gm
from graphmill.analytics.registry import ALGORITHMS
from graphmill.analytics.results import PerVertex, WholeGraph


def test_the_main_job(cli):
    text = cli("run pagerank kron:8 --prep reorder:dbg --compare --verify --repeat 7 -o ranks.csv")
    for expected in ("generate", "reorder:dbg", "pagerank", "verify", "write", "total", "Speed-up", "pays"):
        assert expected in text
    table = pd.read_csv("ranks.csv")
    assert list(table) == ["id", "pagerank"] and table["id"].tolist() == list(range(256))
    assert table["pagerank"].tolist() == pytest.approx(gm.pagerank(gm.kronecker(8)).tolist(), rel=1e-9)


def test_json_has_the_agreed_keys(cli):
    report = cli("run components grid:5 --prep reorder:random --compare --repeat 9 --threads 3 --json")
    assert report["graph"] == {"vertices": 25, "edges": 40, "directed": False}
    assert {"baseline_seconds", "prepared_seconds", "prep_seconds", "speedup", "break_even_runs"} <= set(
        report["comparison"]
    )
    assert (report["comparison"]["pairs"], report["environment"]["threads"]) == (9, 3)
    assert report["result"] == {"components": 1, "largest": 25}


def test_phases_account_for_all_the_time():
    program = """
import atexit, sys, time
from graphmill import IMPORTED_AT
from graphmill.cli.main import main
try:
    main("run pagerank kron:14 --verify --repeat 3 --json".split())
finally:
    print(time.perf_counter() - IMPORTED_AT, file=sys.stderr)
"""
    done = run_python("-c", program)
    report = json.loads(done.stdout)
    seconds = {phase["name"]: phase["seconds"] for phase in report["phases"]}
    assert sum(seconds.values()) == pytest.approx(float(done.stderr.split()[-1]), rel=0.2)
    assert sum(report["run_seconds"]) == pytest.approx(seconds["pagerank"])
    assert {"start-up", "generate", "compile", "verify"} < set(seconds)


def test_results_are_by_id_with_null_for_unreachable(cli, file):
    file("from,to\n007,7\n7,=x\nfar,007\n")
    cli("run bfs graph.txt --source 007 --parents --prep reorder:degree --verify -o out.csv")
    with open("out.csv") as out:
        assert out.read() == "id,depth,parent\n007,0,007\n7,1,007\n'=x,2,7\nfar,,\n"
    cli("run bfs graph.txt --source 7 -o out.parquet")
    assert parquet.read_table("out.parquet").to_pydict() == {
        "id": ["007", "7", "=x", "far"],
        "depth": [None, 0, 1, None],
    }


def test_prep_keeps_a_store_that_run_and_info_use(cli, file):
    file("1 2\n2 1\n3 2\n3 3\n")
    cli("prep graph.txt --undirected --prep reorder:degree -o g.gm")
    report = cli("info g.gm --json")
    assert [record["step"] for record in report["history"]] == ["read", "undirected", "reorder:degree"]
    assert (report["history"][1]["counts"], report["statistics"]["loops"]) == ({"merged_edges": 1}, 1)
    assert "merged edges 1" in cli("info g.gm")
    comparison = cli("run bfs g.gm --compare --repeat 7 --json")["comparison"]
    assert comparison["prep_seconds"] == report["history"][2]["seconds"]
    cli("convert g.gm out --output-format mtx")
    assert cli("info out --json")["graph"] == report["graph"]


def test_methods_lists_the_registry(cli):
    names = [method["name"] for method in cli("methods --json")["methods"]]
    assert names == [step.name for step in gm.methods()]
    assert {*REORDERINGS, "reconstruct:hag", "reorganize:grid"} <= set(names) <= set(cli("methods").split())


@pytest.mark.parametrize("graph", ["grid:0", "grid:1", "kron:0", "graph.txt", "loop.txt"])
def test_an_empty_graph_and_a_single_vertex_work_everywhere(cli, file, graph):
    file(""), file("a a\n", "loop.txt")
    steps = " ".join(f"--prep {step}" for step in REORDERINGS)
    size = cli(f"info {graph} --json")["graph"]["vertices"]
    cli(f"info {graph} --undirected")
    cli(f"prep {graph} {steps} -o g.gm")
    for name in set(ALGORITHMS) - {"max-flow", *["bipartite-matching"] * (graph == "loop.txt")}:
        cli(f"run {name} g.gm {steps} --verify -o out.csv")
        assert len(pd.read_csv("out.csv")) == {PerVertex: size, WholeGraph: 1}.get(
            type(ALGORITHMS[name].result), 0
        )
    cli("run bfs g.gm --compare --repeat 7")


def test_config_gives_defaults_and_flags_win(cli, file):
    file(
        'threads = 3\nsource = 2\nweight_column = "none"\nprep = "reorder:dbg"\n'
        "[run]\niterations = 4\nverify = true\n[info]\nthreads = 5\n",
        "c.toml",
    )
    report = cli("run pagerank grid:3 --config c.toml --json")
    assert (report["result"]["iterations"], report["verified"], report["environment"]["threads"]) == (
        4,
        True,
        3,
    )
    assert report["history"][-1]["step"] == "reorder:dbg"
    report = cli("run bfs grid:3 --config c.toml --threads 1 --json")
    assert (report["result"]["source"], report["environment"]["threads"]) == (2, 1)
    assert cli("info grid:3 --config c.toml --json")["environment"]["threads"] == 5


@pytest.mark.parametrize(
    ("line", "config", "message"),
    [
        ("info missing.txt", "", "missing.txt: there is no such file"),
        ("info .", "", "this is a folder"),
        ("info bad.txt", "", "bad.txt, line 2: expected 2 fields"),
        ("run pagernk graph.txt", "", "did you mean 'pagerank'"),
        ("run bfs graph.txt --source 9", "", "9 is not a vertex"),
        ("run bfs graph.txt --source 01", "", "'01' is not a vertex"),
        ("run bfs graph.txt --damping 0.5", "", "--damping does not apply to bfs"),
        ("run bfs graph.txt --compare", "", "needs a --prep step"),
        ("run bfs graph.txt --threads 0", "", "threads must be"),
        ("run bfs graph.txt --repeat x", "", "--repeat"),
        ("run bfs bad.txt --prep reorder:best", "", "unknown method 'best'"),
        ("run bfs bad.txt -o nowhere/out.csv", "", "no folder nowhere"),
        ("run bfs bad.txt -o out.xlsx", "", "written as .csv"),
        ("run bfs graph.txt -o ./graph.txt", "", "is an input"),
        ("convert graph.txt .", "", "is a folder"),
        ("info graph.txt --config none.toml", "", "none.toml: No such file"),
        ("info graph.txt --config c.toml", "threds = 2", "c.toml: unknown setting 'threds'"),
        ("info graph.txt --config c.toml", "threads = 1.5", "c.toml: threads:"),
        ("info graph.txt --config c.toml", "[rnu]\nthreads = 1", "c.toml: unknown command 'rnu'"),
        ("info graph.txt --config c.toml", "\nthreads =\n", "line 2"),
    ],
)
def test_bad_input_exits_2_with_one_message(cli, file, line, config, message):
    graph = file("1 2\n")
    file("1 2\n3\n", "bad.txt"), file(config, "c.toml")
    errors = [text for text in cli(line, status=2).splitlines() if not re.search(r"\bcompil", text)]
    assert len(errors) == 1 and message in errors[0]
    assert graph.read_text() == "1 2\n"


def test_a_failed_verification_exits_1_and_writes_nothing(cli, monkeypatch, tmp_path):
    monkeypatch.setattr(ALGORITHMS["components"], "run", lambda graph: graph.ids.copy())
    assert "verification failed" in cli("run components grid:2 --verify -o out.csv", status=1)
    assert not list(tmp_path.iterdir())


def test_help_imports_nothing_heavy():
    for command in ([], ["run"], ["convert"]):
        done = run_python("-X", "importtime", "-m", "graphmill", *command, "--help")
        assert "Usage: graphmill" in done.stdout and "click" in done.stderr
        assert "numpy" not in done.stderr and "numba" not in done.stderr


def test_an_algorithm_does_not_wait_for_the_models_to_load():
    done = run_python("-X", "importtime", "-m", "graphmill", "run", "bfs", "grid:3")
    assert done.returncode == 0 and "graphmill.operators" in done.stderr
    assert "graphmill.gnn" not in done.stderr and "matplotlib" not in done.stderr


def test_long_work_shows_progress_and_stops_on_ctrl_c(tmp_path):
    command = [
        sys.executable,
        "-m",
        "graphmill",
        "run",
        "pagerank",
        "kron:14",
        "--iterations",
        "999999999",
        "-o",
        "r.csv",
    ]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            assert any("pagerank iteration" in line for line in process.stderr)
            time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=30) == 130
            assert "Traceback" not in process.stderr.read()
        finally:
            process.kill()
    assert not list(tmp_path.iterdir())


def test_writing_to_stdout_appends_and_moves_the_report_aside(tmp_path):
    log = tmp_path / "log"
    log.write_text("old\n")
    with log.open("a") as stdout:
        command = [sys.executable, "-m", "graphmill", "run", "bfs", "grid:1", "-o", "/dev/stdout"]
        done = subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True, timeout=300)
    assert (log.read_text(), "Result" in done.stderr) == ("old\nid,depth\n0,0\n", True)


def test_several_sources_each_get_a_run_a_column_and_statistics(cli):
    report = cli("run bfs grid:3 --source 0,4 --direction pull --balance vertices --verify -o out.csv --json")
    assert [run["traversal"]["frontier_sizes"] for run in report["runs"]] == [[1, 2, 3, 2, 1], [1, 4, 4]]
    assert (
        report["traversal"]["pulls"] == report["traversal"]["iterations"] == 5
        and report["traversal"]["mteps"] > 0
    )
    assert list(pd.read_csv("out.csv")) == ["id", "depth_0", "depth_4"]
    assert cli("run sssp grid:3 --direction push --json")["traversal"]["edges_visited"] == 24
    assert cli("run k-hop grid:3 --source 0,8 --json")["result"]["reached"] == 6
    assert "9 is not a vertex" in cli("run sssp grid:3 --source 0,9", status=2)


def test_random_sources_are_seeded_and_have_an_edge(cli):
    def sources(seed):
        runs = cli(f"run sssp kron:8,seed=1 --source random --repeat 5 --seed {seed} --json")["runs"]
        assert all(run["result"]["reached"] > 1 for run in runs)
        return [run["result"]["source"] for run in runs]

    assert sources(1) == sources(1) != sources(2) and len(set(sources(1))) == 5


@pytest.mark.parametrize(
    ("line", "table"),
    [
        ("spanning-forest", "src,dst,weight a,b,2 b,c,1"),
        ("max-flow --source a --sink c", "src,dst,flow,cut a,b,1,false a,c,5,true b,c,1,true"),
        ("sssp --source b --parents", "id,distance,parent a,, b,0,b c,1,b"),
        ("diameter --sweeps all", "lower,upper 1,1"),
        ("colouring", "id,color a,0 b,1 c,2"),
        ("spmv --transpose", "id,value a,0 b,2 c,6"),
    ],
)
def test_each_kind_of_result_as_a_table(cli, file, tmp_path, line, table):
    file("src dst weight\na b 2\nb c 1\na c 5\n")
    cli(f"run {line} graph.txt --prep reorder:random --verify -o out.csv")
    assert (tmp_path / "out.csv").read_text().split() == table.split()


def test_help_names_every_algorithm(cli):
    assert set(ALGORITHMS) <= set(cli("run --help").replace(",", " ").split())
