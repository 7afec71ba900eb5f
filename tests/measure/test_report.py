"""What the report says, read as HTML. test_report_in_browser.py has how it looks."""

import csv
import shlex
from pathlib import Path

import numpy as np
import pytest
from report_pages import HOSTILE, PROFILES, Page, hostile_graph, hostile_profile
from support import run_python, skewed_graph

import graphmill as gm
from graphmill.errors import OutputError
from graphmill.measure.comparison import judge
from graphmill.measure.environment import environment
from graphmill.measure.losses import memory_saving, peak_bytes
from graphmill.measure.report import charts, payoff, sketch
from graphmill.measure.report.choices import choices_in
from graphmill.measure.report.compose import compose
from graphmill.measure.report.page import MISSING


def cells_by_hand(graph, place_of):
    """`place_of` lines up with the ids."""
    rows, columns, _ = graph.to_coo()
    edges = np.arange(0, graph.num_vertices + 47, 47)  # 6,000 vertices in at most 128 bands
    return np.histogram2d(place_of[rows], place_of[columns], [edges, edges])[0]


@pytest.mark.parametrize("directed", [True, False])
def test_sketches_count_every_arc_and_vertex(directed, monkeypatch):
    monkeypatch.setattr(sketch, "_BATCH", 1000)
    graph = gm.prepare(skewed_graph(directed), "reorder:dbg")
    topology, owners = graph.topology, np.random.default_rng(0).integers(5, size=graph.num_vertices)
    by_part = graph.order[np.argsort(owners[graph.order], kind="stable")]
    for bands, place_of in [
        (sketch.bands(topology, by_id=True), np.arange(graph.num_vertices)),
        (sketch.bands(topology, by_id=False), np.argsort(graph.order)),
        (sketch.bands_by_part(topology, owners, 5), np.argsort(by_part)),
    ]:
        assert np.array_equal(sketch.adjacency(topology, bands).cells, cells_by_hand(graph, place_of))
    for direction in ("in", "out"):
        expected = np.bincount([degree.bit_length() for degree in graph.degrees(direction).tolist()])
        assert np.array_equal(sketch.degree_bins(topology, direction == "in"), expected)


def test_a_sample_keeps_step_with_no_mesh(monkeypatch):
    monkeypatch.setattr(sketch, "MOST_ARCS", 6000)
    sources = np.repeat(np.arange(6000), 4)
    graph = gm.Graph.from_edges(sources, np.tile([0, 1500, 3000, 4500], 6000))
    cells, weight = sketch.adjacency(graph.topology, sketch.bands(graph.topology, by_id=True))
    assert weight == 4 and cells.sum() == 24_000
    assert cells.sum(axis=0) == pytest.approx(cells_by_hand(graph, np.arange(6000)).sum(axis=0), rel=0.1)


def test_a_streamed_graph_is_sketched_alike_in_little_memory(tmp_path):
    graph = skewed_graph(True, edges=1_000_000)
    gm.write(graph, tmp_path / "graph.gm")
    streamed, found = gm.read(tmp_path / "graph.gm", memory_limit="4M").topology, []
    streamed.neighbors.checked()
    assert (
        peak_bytes(lambda: found.extend(sketch.adjacency(streamed, sketch.bands(streamed, True)))) < 2 << 20
    )
    assert np.array_equal(found[0], cells_by_hand(graph, np.arange(6000)))


def test_a_run_is_reported_as_it_was_printed(cli, tmp_path):
    name = hostile_graph(tmp_path)
    Path("c.toml").write_text('[run]\nprep = ["reorder:dbg"]\n')
    found = cli(
        f"run pagerank {name} --weight-column {HOSTILE} --compare --config c.toml --report r.html --json"
    )
    page, runs = Page.at("r.html"), found["comparison"]["break_even_runs"]
    assert page.texts["h1"][0].startswith(f"reorder:dbg {f'pays after {runs:,}' if runs else 'never pays'}")
    phases = [phase["name"] for phase in found["phases"]]
    assert [row[0] for row in page.tables["Phases"][1:]] == phases[:-1] and phases[-1] == "report"
    assert "After: as pre-processed" in page.texts["figcaption"]
    assert shlex.split(page.texts["code"][0]) == [
        *("graphmill", "run", "pagerank", name, "--prep", "reorder:dbg", "--compare"),
        *("--report", "r.html", "--json", "--weight-column", HOSTILE),
    ]
    assert dict(page.tables["pagerank"])["top ids"].startswith(HOSTILE)
    assert not {"script", "img"} & page.tags and all(link.startswith(("#", "data:")) for link in page.links)


def test_a_partitions_figures_are_its_own(cli):
    found = cli("partition grid:10 --method chunk --parts 4 -o parts.csv --report r.html --json")
    page = Page.at("r.html")
    assert f"chunk cuts {found['metrics']['edge_cut']:.1%} of the edges" in page.texts["h1"][0]
    sizes = np.bincount(np.loadtxt("parts.csv", int, delimiter=",", skiprows=1)[:, 1])
    assert [int(row[1]) for row in page.tables["4 parts"][1:]] == sizes.tolist()


def test_a_kernels_name_stays_text_whatever_the_users_settings(cli, tmp_path):
    import matplotlib

    hostile_profile(tmp_path / "ncu.csv")
    with matplotlib.rc_context({"text.usetex": True, "svg.image_inline": False}):
        before = dict(dict.items(matplotlib.rcParams))
        cli(f"profile ncu.csv {PROFILES / 'gpgpusim.txt'} --report r.html")
        assert dict(dict.items(matplotlib.rcParams)) == before
    page = Page.at("r.html")
    assert not {"script", "img"} & page.tags
    assert any("<script>" in label for label in page.texts["text"])
    assert {"Instruction mix", "Stall reasons", "Cache hit rates", "Utilisation"} < set(page.texts["h2"])
    with charts.drawing():
        chart = charts.grouped_bars("", [("$x^$ <b>", {"": 1})], charts.Axis("", str))
    assert "$x^$ <b>" in Page(chart.svg).texts["text"]


def candidate(step, outcome, prep=None, run=None, **more):
    return {"steps": [step], "outcome": outcome, "prep_seconds": prep, "run_seconds": run, **more}


def tuning(*candidates, baseline=1.0):
    job = {"workload": "gcn", "runs": 100, "verdict": "Do it.", "seconds": 3.0, "budget": None}
    times = {"baseline_seconds": baseline, "baseline_setup_seconds": 2.0, "baseline_bytes": 2**21}
    return {"tuning": job | times | {"candidates": candidates}, "environment": environment()}


def test_break_even_points_lie_where_the_totals_meet(monkeypatch):
    drawn = []
    monkeypatch.setattr(charts, "lines", lambda _title, series, *_: drawn.append(series))
    document = tuning(
        candidate("reorder:a", "recommended", 10.0, 0.5, setup_seconds=1.0, break_even_runs=18),
        candidate("reorder:noise", "measured", 1.0, 0.99),
        candidate("quantize:b", "rejected", 1.0, 0.1, break_even_runs=1),
    )
    with charts.drawing():
        list(payoff.break_even(document, choices_in(document)))
    assert [[line.point for line in series] for series in drawn] == [
        [None, (18, 20), None],
        [None, (18, 1), None],
    ]


def test_every_candidate_is_accounted_for():
    document = tuning(
        candidate("reorder:a", "recommended", 10.0, 0.5, break_even_runs=16),
        candidate(
            "quantize:b",
            "rejected",
            1.0,
            0.1,
            break_even_runs=2,
            accuracy_change=-0.25,
            bytes=2**20,
            reason="loses too much",
        ),
        *(candidate(f"reorder:{name}", "ruled out", reason="too dear") for name in "cd"),
    )
    page = Page(compose("tune", "g", "graphmill tune", document))
    assert page.texts["h1"] == ["Do it."]
    assert [row[5] for row in page.tables["The best for 100 runs"][1:]] == ["102.00 s", "60.00 s"]
    assert page.tables["Set aside"][1:] == [
        ["quantize:b", "rejected", "loses too much"],
        ["reorder:c; reorder:d", "ruled out", "too dear"],
    ]
    assert page.tables["What is lost and saved"][2][:2] == ["2. quantize:b, rejected", "-25.0 points"]
    assert "output error" not in page.tables["What is lost and saved"][0]
    assert page.tables["Also measured"][1][-1] == MISSING
    assert {"Accuracy against time", "Accuracy against memory"} < set(page.texts["figcaption"])
    assert Page(compose("tune", "g", "", tuning(baseline=None))).texts["h1"] == ["Do it."]


def test_a_faster_chain_that_is_not_recommended_says_why():
    doubtful = candidate("reorder:a", "measured", 1.0, 0.5, reason="its gain is within the noise")
    rows = Page(compose("tune", "g", "", tuning(doubtful))).tables["The best for 100 runs"]
    assert [row[1] for row in rows[1:]] == ["recommended", "its gain is within the noise"]


def test_rounding_does_not_look_like_a_loss_and_saved_memory_is_in_the_verdict():
    found = judge([1.0] * 7, [2.0] * 7, 1.0).as_dict() | memory_saving(2**22, 2**20, "counted")
    document = {
        "comparison": found | {"output_error": 8e-8},
        "algorithm": "spmv",
        "environment": environment(),
        "phases": [
            {"name": name, "seconds": one} for name, one in [("read", 9), ("blink", 0.01), ("other", 1)]
        ],
    }
    page = Page(compose("run", "g", "", document))
    assert page.texts["h1"][0].endswith("changes by less than 0.01%. Memory falls from 4.00 MiB to 1.00 MiB.")
    assert "1%" in page.texts["text"] and not any("e-0" in label for label in page.texts["text"])
    assert "<span>blink" not in compose("run", "g", "", document) and page.tables["Phases"][2][0] == "blink"


def test_a_training_run_shows_each_split_and_the_epoch_that_was_kept():
    training = {"epochs_run": 9, "best_epoch": 4, "accuracy": {"train": 0.9, "val": None, "test": 0.5}}
    document = {"training": training, "accuracy": 0.5, "model": {"name": "gcn", "settings": {}}}
    assert Page(compose("train", "g", "", document | {"environment": environment()})).tables["Training"] == [
        *(["epochs", "9"], ["the epoch that was kept", "4"]),
        *(["training accuracy", "90.0%"], ["test accuracy", "50.0%"]),
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run bfs missing.txt --report none/r.html", "there is no folder"),
        ("run bfs missing.txt --report r.csv", "ends in .html"),
        ("run bfs edges.html --report link.html", "is an input"),
        ("infer gcn missing.txt --weights edges.html --report edges.html", "edges.html"),
        ("partition missing.txt --assignment edges.html --report edges.html", "is an input"),
        (
            "partition missing.txt --method hash --parts 2 -o parts --report parts/r.html",
            "lie in, the output",
        ),
        ("profile edges.html --report edges.html", "is an input"),
        ("profile run bfs missing.txt --output r.html --report r.html", "lie in, the output"),
        ("profile --device cuda -o r.html --report r.html missing", "lie in, the output"),
    ],
)
def test_a_bad_destination_is_refused_before_the_graph_is_read(cli, file, line, message):
    edges = file("1 2\n", "edges.html")
    Path("link.html").symlink_to(edges)
    assert message in cli(line, 2)
    assert edges.read_text() == "1 2\n"


def test_a_page_that_fails_loses_neither_the_results_nor_an_earlier_page(file, capsys, monkeypatch):
    from graphmill.cli.main import main

    def fail(*_):
        raise OutputError("the disk is full")

    monkeypatch.setattr("graphmill.io.output.os.fsync", fail)
    earlier = file("earlier", "r.html")
    with pytest.raises(SystemExit, match="2"):
        main(["profile", str(PROFILES / "nvprof-times.csv"), "--report", str(earlier)])
    assert "Time share" in capsys.readouterr().out
    assert earlier.read_text() == "earlier" and list(earlier.parent.iterdir()) == [earlier]


@pytest.mark.parametrize(
    ("line", "table"),
    [
        ("run pagerank edges.csv -o out.csv", "out.csv"),
        ("infer gcn edges.csv -o out.csv", "out.csv"),
        ("convert edges.csv out.csv", "out.csv"),
        ("convert edges.csv out.mtx --lossy", "out.mtx.ids.csv"),
        ("partition edges.csv --method hash --parts 2 -o out.csv", "out.csv"),
        ("partition edges.csv --method dbh --parts 2 -o out.csv", "out.csv"),
    ],
)
def test_no_csv_holds_a_formula_unless_asked(cli, file, caplog, line, table):
    def cells():
        return {cell for row in csv.reader(Path(table).read_text().splitlines()) for cell in row}

    file("src,dst,=note\n=1+1,@bob,+A1*2\n@bob,@SUM(A1),x\n", "edges.csv")
    cli(line)
    assert {"'=1+1", "'@SUM(A1)", "@bob"} < cells() and not {"=1+1", "=note", "+A1*2"} & cells()
    assert "--no-escape" in caplog.text
    cli(f"{line} --no-escape")
    assert {"=1+1", "@SUM(A1)", "@bob"} < cells()


def test_bytes_are_escaped_as_text_is(tmp_path):
    notes = np.array([b"=1+1", b"@bob"], object)
    gm.write(gm.Graph.from_edges([1, 2], [2, 3], edge_columns={"note": notes}), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines()[-2:] == ["1,2,'=1+1", "2,3,@bob"]
    assert gm.read(tmp_path / "out.csv").edge_columns["note"].tolist() == notes.tolist()


def test_the_verdict_names_only_the_steps_that_were_weighed(cli):
    cli("prep grid:5 --prep sparsify:dropedge -o stored.gm")
    cli("run bfs stored.gm --prep reorder:dbg --report r.html")
    assert "Whether reorder:dbg paid" in Page.at("r.html").texts["h1"][0]
    cli("run pagerank grid:5 --prep auto --report r.html")
    assert Page.at("r.html").texts["h1"][0].startswith("auto chose no pre-processing. One run of pagerank")


@pytest.mark.slow
def test_matplotlib_is_loaded_only_for_a_report_and_pyplot_never(tmp_path):
    program = """
import sys
from graphmill.cli.main import cli
for more in ([], ["--report", "r.html"]):
    cli.main(["run", "bfs", "grid:5", *more], standalone_mode=False)
    assert ("matplotlib" in sys.modules) == ("jinja2" in sys.modules) == bool(more)
assert "matplotlib.pyplot" not in sys.modules
"""
    done = run_python("-c", program, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
