"""The search's decisions, in a world whose clock moves only as a table of costs and speed-ups says."""

import weakref
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

import graphmill as gm
from graphmill.measure.tuning import advisor
from graphmill.measure.tuning.workloads import Workload
from graphmill.workloads.auto.estimates import SWEEP

pytestmark = pytest.mark.usefixtures("usual_caches")
RUN = 0.01


@pytest.fixture(scope="module")
def graph():
    """A shuffled ring with a few chords: large and scattered enough for the estimates to let steps try."""
    size, random = 200_000, np.random.default_rng(0)
    labels = random.permutation(size)
    chords = random.integers(0, size - 2, size // 2)
    ends = np.r_[np.arange(size - 1), chords], np.r_[np.arange(1, size), chords + 2]
    return gm.Graph.from_edges(labels[ends[0]], labels[ends[1]], directed=False)


class World(Workload):
    """The workload and the clock. A chain is its methods' names, with spaces between."""

    kind = SWEEP

    def __init__(self, speedups=None, costs=None, *, results=None, set_ups=None, noise=None, score=None):
        super().__init__("the job", self._run, score)
        self.speedups, self.costs, self.results = speedups or {}, costs or {}, results or {}
        self.set_ups, self.noise = set_ups or {}, noise or (lambda _chain: 1)
        self.now, self.applied, self.runs = 0.0, [], []
        self.alive, self.most_alive = weakref.WeakSet(), 0

    def _run(self, graph):
        chain = " ".join(record.step.partition(":")[2] for record in graph.history if ":" in record.step)
        self.runs.append(chain)
        self.now += RUN / self.speedups.get(chain, 0.9 if chain else 1) * self.noise(chain)
        self.now += self.set_ups.get(chain, 0) * (not graph.views)
        graph.views["used"] = True
        return self.results.get(chain, 1.0)

    def apply(self, step, graph):
        self.applied.append(step.method)
        self.now += self.costs.get(step.method, 0.01)
        self.alive.add(prepared := graph.with_parts(gm.Record(step.name)))
        self.most_alive = max(self.most_alive, len(self.alive))
        return prepared

    def spent(self):
        return self.now

    def compiling(self):
        return 0.0

    def timed(self, work):
        start, result = self.now, work()
        return result, self.now - start

    def tune(self, graph, runs, budget=None, loss=None):
        return advisor.advise(graph, self, self, runs=runs, budget=budget, max_accuracy_loss=loss, seed=0)


def entry(tuning, *steps):
    (found,) = (one for one in tuning.candidates if one.steps == list(steps))
    return found


@pytest.mark.parametrize(
    ("runs", "expected"), [(1, []), (20, ["reorder:degree"]), (10_000, ["reorder:gorder"])]
)
def test_the_number_of_runs_decides(graph, runs, expected):
    world = World({"degree": 1.3, "rcm": 1.7, "gorder": 2}, {"rcm": 0.1, "gorder": 0.3})
    tuning = world.tune(graph, runs, budget=100)
    assert tuning.recommendation == expected
    assert [record.step for record in tuning.graph.history if ":" in record.step] == expected
    assert tuning.seconds == world.now and tuning.baseline_total_seconds == pytest.approx(runs * RUN)


def test_the_figures_of_a_candidate(graph):
    tuning = World({"degree": 2}, {"degree": 0.0225}, set_ups={"": 0.01, "degree": 0.03}).tune(graph, 1000)
    best = tuning.candidates[0]
    assert (best.outcome, best.steps, best.break_even_runs) == ("recommended", ["reorder:degree"], 9)
    figures = best.prep_seconds, best.setup_seconds, best.run_seconds, best.total_seconds
    assert figures == pytest.approx((0.0225, 0.03, 0.005, 5.0525))
    assert tuning.baseline_total_seconds == pytest.approx(10.01)
    assert tuning.verdict.startswith("Use reorder:degree") and "50% less" in tuning.verdict
    tuning._repr_pretty_(SimpleNamespace(text=(shown := []).append), False)
    assert shown == [tuning.verdict]


def test_a_reason_agrees_with_the_break_even_point(graph):
    tuning = World({"degree": 2, "dbg": 1.5, "hubsort": 1.02}).tune(graph, 10_000, budget=100)
    found = [entry(tuning, f"reorder:{name}") for name in ("dbg", "hubsort")]
    assert [(one.break_even_runs, one.reason) for one in found] == [
        (pytest.approx(3, abs=1), "it saves less"),
        (None, "it makes a run no faster"),
    ]
    by_set_up = World({"degree": 1.02}, set_ups={"": 0.5}).tune(graph, 100, budget=100).candidates[0]
    assert (by_set_up.outcome, by_set_up.break_even_runs) == ("recommended", 1)


def test_no_step_is_tried_if_its_graphs_cannot_fit(graph, monkeypatch):
    size = sum(array.nbytes for array in graph.topology.outgoing)
    for copies, expected in [(5, ["reorder:degree"]), (3, [])]:
        monkeypatch.setattr(advisor, "total_memory", lambda copies=copies: copies * size)
        tuning = (world := World({"degree": 2})).tune(graph, 10_000, budget=100)
        assert tuning.recommendation == expected and world.most_alive <= 3
    assert world.applied == [] and "too little memory" in tuning.verdict


def test_one_time_work_counts_on_both_sides(graph):
    assert World({"degree": 1.5}, set_ups={"degree": 0.5}).tune(graph, 100).recommendation == []
    both = World({"degree": 1.5}, set_ups={"": 0.5, "degree": 0.5})
    assert both.tune(graph, 100, budget=100).recommendation == ["reorder:degree"]


def test_a_chain_is_found_though_its_steps_gain_little_alone(graph):
    speedups = {"rcm": 1.0, "degree": 1.2, "nxgraph": 0.8, "rcm degree": 1.4, "rcm degree nxgraph": 2.5}
    tuning = World(speedups).tune(graph, 10_000, budget=100)
    assert tuning.recommendation == ["reorder:rcm", "reorder:degree", "reorganize:nxgraph"]
    assert tuning.candidates[0].prep_seconds == pytest.approx(0.03)


def test_every_method_is_accounted_for_and_the_hopeless_never_run(graph):
    world = World()
    tuning = world.tune(graph, 2)
    assert {step.name for step in gm.methods()} <= {one.steps[0] for one in tuning.candidates}
    assert all(one.reason for one in tuning.candidates)
    assert not {"gorder", "metis", "nested-dissection", "dropedge", "hag"} & set(world.applied)
    gorder = entry(tuning, "reorder:gorder")
    assert (gorder.outcome, gorder.total_seconds) == ("ruled out", None) and "cost" in gorder.reason
    assert "loses information" in entry(tuning, "sparsify:dropedge").reason


def test_a_loser_is_dropped_early_and_few_graphs_are_held(graph):
    world = World({"degree": 1.5, "dbg": 1.4, "hubsort": 1.3, "rcm": 1.2, "rabbit": 0.5})
    world.tune(graph, 10_000, budget=100)
    assert world.runs.count("rabbit") == 2 and world.runs.count("degree") > 14
    assert len(world.applied) > 25 and world.most_alive <= 5


def test_noise_is_not_taken_for_a_gain(graph):
    recommended = 0
    for seed in range(25):
        random = np.random.default_rng(seed)
        world = World(noise=lambda chain, random=random: random.lognormal(0, 0.15) * (0.9 if chain else 1))
        recommended += bool(world.tune(graph, 10_000).recommendation)
    assert recommended <= 3  # with every chain exactly as fast as the baseline, it errs about once in 25


def test_a_gain_is_found_under_noise_and_drift(graph):
    for seed in range(6):
        random = np.random.default_rng(seed)
        world = World({"rcm": 1.6})
        world.noise = lambda _, world=world, random=random: (
            (1 + world.now / 4) * (1 + random.exponential(0.2))
        )
        assert world.tune(graph, 10_000).recommendation == ["reorder:rcm"]


def test_a_lucky_screening_is_not_believed(graph):
    world = World()
    world.noise = lambda chain: 0.5 if chain == "dbg" and world.runs.count("dbg") <= 6 else 1
    tuning = world.tune(graph, 10_000)
    assert tuning.recommendation == [] and entry(tuning, "reorder:dbg").speedup == pytest.approx(0.9)


@pytest.mark.parametrize("fault", ["lucky", "wrong"])
def test_a_leader_that_fails_the_final_rules_nothing_out(graph, fault):
    world = World({"rcm": 1.5, "degree": 20 if fault == "wrong" else 0.9})
    if fault == "lucky":
        world.noise = lambda chain: 0.05 if chain == "degree" and world.runs.count(chain) <= 6 else 1
    else:
        world.results, world.has_verifier = {"degree": "wrong"}, True
    assert world.tune(graph, 10_000, budget=100).recommendation == ["reorder:rcm"]


@pytest.mark.parametrize("budget", [0.015, 0.05, 0.2, 0.5, 2, 8])
@pytest.mark.parametrize("slowness", [1, 5])
def test_the_budget_is_kept(graph, budget, slowness):
    costs = {"gorder": 0.1, "recall": 0.15, "nested-dissection": 2, "metis": 1, "kaminpar": 1, "hag": 1}
    costs = {step.method: slowness * costs.get(step.method, 0.005) for step in gm.methods()}
    tuning = World({"neugraph": 2}, costs).tune(graph, 10_000, budget)
    assert tuning.seconds <= 1.2 * budget
    assert tuning.recommendation == ["reorganize:neugraph"] * (budget > 0.1)
    assert ("budget is too short" in tuning.verdict) == (budget < 0.1)


def test_a_wrong_result_is_rejected_however_fast(graph):
    tuning = World({"degree": 3, "dbg": 1.5}, results={"degree": 1.01}).tune(graph, 10_000)
    assert tuning.recommendation == ["reorder:dbg"]
    wrong = entry(tuning, "reorder:degree")
    assert (wrong.outcome, wrong.break_even_runs) == ("rejected", None)
    assert "keeps the result" in World({"degree": 3}, results={"degree": 2}).tune(graph, 10_000, 100).verdict


def test_a_result_that_may_differ_is_verified_before_it_is_recommended(graph):
    world, checked = World({"degree": 2, "dbg": 1.9}, results={"degree": "wrong", "dbg": "another"}), []
    world.has_verifier, world.is_right = True, lambda _, result: checked.append(result) or result != "wrong"
    tuning = world.tune(graph, 10_000, budget=100)
    assert tuning.recommendation == ["reorder:dbg"] and checked == ["wrong", "another"]
    assert entry(tuning, "reorder:degree").outcome == "rejected"


@pytest.mark.parametrize(
    ("loss", "expected"), [(None, []), (0.001, []), (0.02, ["quantize:fp16"]), (0.2, ["quantize:bigcn"])]
)
def test_a_lossy_step_must_stay_within_the_limit(graph, loss, expected):
    world = World({"fp16": 1.3, "bigcn": 2}, results={"": 0.8, "fp16": 0.79, "bigcn": 0.7}, score=float)
    tuning = world.tune(graph, 10_000, budget=100, loss=loss)
    assert tuning.recommendation == expected
    assert ("It is lossy: accuracy changes by -" in tuning.verdict) == bool(expected)
    assert entry(tuning, "quantize:bigcn").accuracy_change == (None if loss is None else pytest.approx(-0.1))


def test_a_lossy_step_and_an_order_are_combined(graph):
    world = World({"fp16": 5, "degree": 1.3, "fp16 degree": 6.5, "degree fp16": 6.5})
    assert sorted(world.tune(graph, 10_000, 100, loss=0).recommendation) == [
        "quantize:fp16",
        "reorder:degree",
    ]


def test_a_new_method_enters_by_itself(graph, monkeypatch):
    @dataclass(frozen=True, kw_only=True)
    class Novel(gm.Step):
        family, method = "rewire", "novel"

        def transform(self, graph):
            raise AssertionError("the world applies it")

    monkeypatch.setattr(advisor, "methods", lambda: [*gm.methods(), Novel()])
    assert World({"novel": 3}).tune(graph, 10_000, budget=100).recommendation == ["rewire:novel"]
    assert entry(World({"novel": 3}).tune(graph, 10_000, budget=0.5), "rewire:novel").outcome == "skipped"


def test_a_step_that_fails_is_ruled_out_and_ctrl_c_is_not_swallowed(graph):
    def refuse(error):
        def apply(step, _graph):
            raise error

        return apply

    world = World()
    world.apply = refuse(gm.MissingExtraError("install it"))
    assert entry(world.tune(graph, 10_000), "reorder:degree").reason == "install it"
    world.apply = refuse(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        world.tune(graph, 10_000)
