"""`tune` and `auto` on real workloads. Nothing here depends on how long anything takes."""

import numpy as np
import pytest
from typed_fixture import shops

import graphmill as gm
from graphmill.measure.tuning import advisor, agreement, confirmation, search
from graphmill.measure.tuning.copies import fresh
from graphmill.measure.tuning.workloads import workload_of
from graphmill.workloads.auto.facts import Facts
from graphmill.workloads.auto.step import Auto

pytestmark = pytest.mark.usefixtures("usual_caches")
MANY = {"runs": 10**9, "budget": 600}


@pytest.fixture
def only(monkeypatch):
    """Just these methods, so that few kernels are compiled; and each is tried, whatever has won before."""

    def choose(*names):
        monkeypatch.setattr(advisor, "methods", lambda: [gm.step(name) for name in names])
        monkeypatch.setattr(search.Search, "_to_beat", lambda self: 1e3 * self.baseline_total)

    choose("reorder:degree")
    return choose


@pytest.fixture
def first_wins(monkeypatch):
    """However it was timed, so that there is a recommendation to act on."""
    monkeypatch.setattr(confirmation, "winner", lambda search: search._measured[0])


def shuffled(graph):
    return gm.prepare(graph, "reorder:random").relabel()


def outcomes(tuning):
    alone = (one for one in tuning.candidates if len(one.steps) == 1)
    return {one.steps[0]: one.outcome.replace("recommended", "measured") for one in alone}


@pytest.mark.parametrize(
    ("workload", "options"),
    [("bfs", {"parents": True}), (gm.pagerank, {"iterations": 2}), ("gcn", {}), (gm.Graph.degrees, {})],
)
def test_any_workload_is_measured_and_checked(only, first_wins, workload, options):
    graph = gm.read("kron:8")
    tuning = gm.tune(graph, workload, **MANY, **options)
    assert outcomes(tuning) == {"reorder:degree": "measured"}
    assert [record.step for record in tuning.graph.history[1:]] == tuning.recommendation == ["reorder:degree"]


@pytest.mark.parametrize(
    ("name", "kind"),
    [("eigenvector", "sweep"), ("katz", "sweep"), ("bfs", "traversal"), ("louvain", "other")],
)
def test_an_algorithm_is_estimated_by_the_access_that_it_declares(name, kind):
    assert workload_of(gm.grid(3), name, {}, score=None, is_lossy=False, seed=0).kind == kind


def test_a_result_that_depends_on_the_order_is_rejected(only):
    tuning = gm.tune(gm.read("kron:8"), lambda graph: {"first": graph.order[:5]}, **MANY)
    assert outcomes(tuning) == {"reorder:degree": "rejected"} and tuning.recommendation == []


def test_a_result_that_never_repeats_is_an_error_unless_it_is_left_out(only):
    graph, random = gm.read("kron:8"), np.random.default_rng(0)
    with pytest.raises(gm.InputError, match=r"another result each time.*return None"):
        gm.tune(graph, lambda _graph: random.random(), **MANY)
    assert "rejected" not in outcomes(gm.tune(graph, lambda _graph: None, **MANY)).values()


@pytest.mark.parametrize(
    ("expected", "found", "same"),
    [
        (np.array([1, np.inf, np.nan]), np.array([1 + 1e-9, np.inf, np.nan]), True),
        (np.array([1, np.inf]), np.array([1, 5.0]), False),
        (np.array([1e-9, 2e-9]), np.array([2e-9, 1e-9]), False),
        (np.array([10**6]), np.array([10**6 + 1]), False),
        ((np.array(["a"], object), 1), (np.array(["b"], object), 1), False),
        ([1, 2], [1], False),
        (np.empty(0), np.empty(0), True),
    ],
)
def test_agreement(expected, found, same):
    assert agreement.agree(expected, found) == same


def test_lost_vertices_count_as_a_loss():
    assert agreement.output_loss(np.array([0.0, 1, 2, 3]), np.array([0, 1, np.inf, np.inf])) == (0, 0.5)


def test_a_model_is_scored_on_validation_and_its_features_are_really_packed(only):
    only("quantize:affine", "quantize:bifeat-sq")
    graph, random = gm.read("kron:8"), np.random.default_rng(0)
    x, is_val = random.normal(size=(256, 8)).astype(np.float32), np.arange(256) % 2 == 0
    model = gm.gnn.load("gcn", gm.gnn.random_model("gcn", 8, outputs=4).weights)
    right = model(graph, x).argmax(axis=1)
    labels = {"y": np.where(is_val, right, (right + 1) % 4), "val_mask": is_val, "test_mask": ~is_val}
    graph = graph.with_columns(vertex=labels)
    tuning = gm.tune(graph, model, features=x, max_accuracy_loss=0.01, **MANY)
    assert tuning.baseline_accuracy == 1
    assert outcomes(tuning) == {"quantize:affine": "measured", "quantize:bifeat-sq": "rejected"}
    coarse = model(gm.prepare(graph.with_columns(vertex={"x": x}), "quantize:bifeat-sq")).argmax(axis=1)
    assert tuning.candidates[-1].accuracy_change == pytest.approx((coarse == right)[is_val].mean() - 1)


def test_the_default_source_reaches_something_and_the_verifier_is_the_algorithms():
    graph = gm.Graph.from_edges([1, 1], [2, 3], ids=[0, 1, 2, 3])
    search = workload_of(graph, "bfs", {}, score=None, is_lossy=False, seed=0)
    assert search.run(graph).tolist() == [-1, 0, 1, 1]
    assert search.is_right(graph, np.array([-1, 0, 1, 1])) and not search.is_right(
        graph, np.array([-1, 0, 1, 2])
    )


def test_a_typed_graph(only):
    assert outcomes(gm.tune(shops(), "pagerank", **MANY)) == {"reorder:degree": "measured"}


def test_a_fresh_copy_has_no_transpose():
    graph = gm.Graph.from_edges([0, 1], [1, 2])
    graph.to_csc()
    assert graph.topology.has_incoming and not fresh(graph).topology.has_incoming


@pytest.mark.parametrize("ends", [[], [0]])
def test_empty_and_tiny_graphs(only, ends):
    graph = gm.Graph.from_edges(ends, ends)
    assert gm.tune(graph, "pagerank", runs=1).as_dict()["candidates"][0]["reason"]
    assert gm.prepare(graph, "auto").history[-1].step == "auto"


def test_a_graph_with_a_layout_is_left_alone(only):
    blocked = gm.prepare(gm.read("kron:8"), "reorganize:nxgraph")
    tuning = gm.tune(blocked, gm.Graph.degrees, **MANY)
    assert tuning.graph is blocked and "layout" in tuning.candidates[0].reason


@pytest.mark.parametrize(
    ("workload", "arguments", "message"),
    [
        ("pagernak", {}, "did you mean 'pagerank'"),
        (3, {}, "must be a name"),
        ("bfs", {"runs": 0}, "runs must"),
        ("bfs", {"runs": 1.5}, "runs must"),
        ("bfs", {"budget": float("nan")}, "budget must"),
        ("bfs", {"max_accuracy_loss": 1}, "0.01 for one point"),
        ("bfs", {"damping": 1}, "unknown option of bfs"),
        ("bfs", {"source": -5}, "source"),
        ("max-flow", {}, "needs sink="),
        ("gcn", {"hops": 1}, "unknown option of a model"),
    ],
)
def test_bad_arguments(workload, arguments, message):
    with pytest.raises(gm.InputError, match=message):
        gm.tune(gm.read("kron:4"), workload, **{"runs": 1} | arguments)


def test_the_statistics_tell_graphs_apart():
    grid = gm.grid(200)
    ordered, mixed, uniform = Facts(grid), Facts(shuffled(grid)), Facts(gm.uniform_random(15))
    sources, targets = shuffled(grid).to_coo()[:2]  # hardly any target is beside the last
    assert ordered.scatter == 0 and mixed.scatter == pytest.approx(
        (abs(sources - targets) > 4096).mean(), abs=0.03
    )
    assert mixed.closure > 0.2 > 0.05 > uniform.closure
    assert Facts(gm.read("kron:12")).skew > 0.4 > uniform.skew


def test_symmetry_is_the_share_of_arcs_with_a_reverse():
    sources, targets = np.random.default_rng(0).integers(5000, size=(2, 10_000))
    graph = gm.Graph.from_edges(np.r_[sources, targets[:2500]], np.r_[targets, sources[:2500]])
    assert Facts(graph).symmetry == pytest.approx(5000 / 12_500, abs=0.04)
    assert Facts(graph, 128).symmetry == pytest.approx(0.4, abs=0.1)


def chosen(graph, step):
    return [record.step for record in gm.prepare(graph, step).history[len(graph.history) + 1 :]]


def test_auto_goes_by_the_order_the_workload_and_the_runs(caplog):
    grid = gm.grid(700)
    mixed = shuffled(grid)
    assert chosen(mixed, "auto,workload=bfs,runs=10000") == ["reorder:rabbit"]
    assert chosen(mixed, "auto,workload=gcn,runs=10000") == ["reorder:rcm"]
    assert "auto chose reorder:rabbit for 10,000 runs of bfs" in caplog.text and "assumed" not in caplog.text
    assert chosen(mixed, "auto,workload=bfs,runs=1") == chosen(grid, "auto,workload=bfs,runs=10000") == []
    assert chosen(gm.read("kron:15"), "auto") == ["reorder:degree"]
    assert "assumed auto,workload=pagerank,runs=100" in caplog.text


@pytest.mark.parametrize("name", ["eigenvector", "katz"])
def test_auto_treats_all_sweeps_alike(name):
    assert chosen(gm.read("kron:15"), f"auto,workload={name},runs=100,passes=20") == ["reorder:degree"]


@pytest.mark.parametrize(
    ("size", "workload", "adds_blocks"),
    [
        (200_000, "pagerank", True),
        (20_000, "pagerank", False),
        (200_000, "bfs", False),
        (200_000, "gcn", False),
    ],
)
def test_auto_adds_blocks_only_where_they_would_be_used(size, workload, adds_blocks):
    graph = gm.Graph.from_edges(*np.random.default_rng(0).integers(size, size=(2, 2 * size)))
    chain = Auto(workload=workload, runs=1000)._choose(graph)[0]
    assert any(step.family == "reorganize" for step in chain) == adds_blocks


@pytest.mark.parametrize("workload", ["bfs", "gcn"])
def test_auto_takes_no_statistics_for_a_job_that_is_too_short(workload, monkeypatch, caplog):
    monkeypatch.delattr(Facts, "_ends")
    assert chosen(gm.read("kron:12"), f"auto,workload={workload},runs=1") == []
    assert "too short" in caplog.text


def test_auto_leaves_a_streamed_graph_as_it_is(tmp_path, caplog):
    gm.write(gm.read("kron:8"), tmp_path / "graph.gm")
    assert chosen(gm.read(tmp_path / "graph.gm", memory_limit="4M"), "auto") == []
    assert "whole graph in memory" in caplog.text


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (["auto", "reorder:dbg"], "cannot follow auto"),
        (["auto,workload=nope"], "unknown workload"),
        (["auto,runs=-1"], "runs must"),
        (["auto:bfs"], "auto,workload=bfs"),
    ],
)
def test_bad_uses_of_auto(steps, message):
    with pytest.raises(gm.InputError, match=message):
        gm.prepare(gm.read("kron:4"), steps)


def test_the_command(only, first_wins, cli, tmp_path):
    report = cli("tune kron:8 --workload pagerank --iterations 2 --runs 100000 --budget 600 -o out.gm --json")
    tuning = report["tuning"]
    assert (tuning["workload"], tuning["runs"], tuning["budget"]) == ("pagerank", 100_000, 600)
    (tried,) = tuning["candidates"]
    parts = tried["prep_seconds"] + tried["setup_seconds"] + 100_000 * tried["run_seconds"]
    assert tried["total_seconds"] == pytest.approx(parts)
    phases = [phase["name"] for phase in report["phases"]]
    assert "tune" in phases and "reorder:degree" not in phases
    steps = [record.step for record in gm.read(tmp_path / "out.gm").history]
    assert (
        [step for step in steps if step.startswith("reorder")]
        == report["recommendation"]
        == ["reorder:degree"]
    )
    assert "Tuning took" in cli("tune kron:8 --workload gcn --hidden 8 --runs 1000")


@pytest.mark.parametrize(
    ("settled", "flags"),
    [
        ("reorder:dbg,by=in", "--prep reorder:dbg,by=in --prep reorder:degree"),
        ("auto", "--prep reorder:degree"),
    ],
)
def test_the_printed_flags_make_the_recommended_graph(only, first_wins, cli, settled, flags):
    printed = cli(f"tune kron:8 --workload bfs --runs 1000 --budget 600 --prep {settled}")
    assert f"As flags: {flags}\n" in printed


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--workload bfs --runs 0", "runs must"),
        ("--workload bfs --runs 1 --hidden 4", "--hidden does not apply to bfs"),
        ("--workload gcn --runs 1 --source 4", "--source does not apply to gcn"),
        ("--workload bfs --runs 1 -o out.csv", "ends in .gm"),
        ("--workload bfs --runs 1 --budget -1", "budget must"),
    ],
)
def test_the_command_refuses_before_reading(cli, flags, message):
    assert message in cli(f"tune missing.txt {flags}", 2)


def test_commands_tell_auto_their_job(cli):
    def told(line):
        history = cli(f"{line} --json")["history"]
        (parameters,) = (record["parameters"] for record in history if record["step"] == "auto")
        return list(parameters.values())

    assert told("run pagerank kron:6 --prep auto --repeat 3 --iterations 2") == ["pagerank", 3, 2, 0]
    assert told("run bfs kron:6 --prep auto,runs=50") == ["bfs", 50, 0, 0]
    assert told("infer gcn kron:6 --prep auto --hidden 32") == ["gcn", 1, 0, 32]
    assert told("tune kron:6 --workload bfs --runs 7 --prep auto --budget 1e-9") == ["bfs", 7, 0, 0]
    assert told("prep kron:6 --prep auto -o out.gm") == told("info out.gm") == ["pagerank", 100, 0, 0]
