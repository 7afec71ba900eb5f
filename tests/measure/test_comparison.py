import itertools

import numpy as np
import pytest

import graphmill as gm
from graphmill.measure.comparison import judge
from graphmill.measure.losses import output_loss
from graphmill.runtime import phases


def test_a_clear_gain_gives_the_break_even():
    result = judge([1.0, 1.1, 0.9] * 3, [0.5, 0.6, 0.4] * 3, prep_seconds=2.2)
    assert (result.verdict, result.speedup, result.break_even_runs) == ("faster", 2.0, 5)
    assert "pays after 5 runs" in str(result)


@pytest.mark.parametrize(
    ("prepared", "verdict"),
    [
        ([2.0] * 7, "slower"),
        ([0.99] * 7, "no difference"),
        ([0.8, 0.8, 0.8, 0.8, 0.9, 1.2, 1.3], "no difference"),
    ],
)
def test_a_loss_a_sliver_and_noise_never_pay(prepared, verdict):
    result = judge([1.0] * 7, prepared, prep_seconds=0.001)
    assert (result.verdict, result.break_even_runs) == (verdict, None)
    assert "never pays" in str(result)


@pytest.mark.parametrize("pairs", [7, 15, 31])
def test_noise_alone_is_seldom_called_a_difference_and_a_real_gain_usually_is(pairs):
    samples = np.random.default_rng(0).lognormal(0, 0.2, (1000, 2, pairs))
    assert sum(judge(a, b, 1).verdict != "no difference" for a, b in samples) <= 30
    assert sum(judge(2 * a, b, 1).verdict == "faster" for a, b in samples) >= 900


def test_the_interval_holds_the_speed_up():
    result = judge([1, 1, 1, 2, 2, 2, 2.0] * 3, [1, 1, 1, 2, 2, 2, 2.0] * 2 + [1, 1, 1, 1, 1, 2, 2], 1)
    assert result.speedup == 2 and result.speedup_interval == (1, 2) and result.verdict == "no difference"


def test_both_sides_are_warmed_up_and_then_alternate(monkeypatch):
    baseline = gm.prepare(gm.grid(3), "reorder:random")
    prepared, calls, clock = gm.prepare(baseline, "reorder:dbg"), [], [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])

    def workload(graph):
        side = "p" if graph is prepared else "b"
        clock[0] += 100 if side not in calls else {"b": 3, "p": 1}[side]
        calls.append(side)

    result = gm.compare(workload, baseline, prepared, repeat=8)
    assert "".join(calls).endswith("bppb" * 4)
    assert (result.baseline_seconds, result.prepared_seconds) == (3, 1)
    assert result.prep_seconds == prepared.history[-1].seconds


def test_a_second_is_charged_to_the_innermost_phase_and_a_stopwatch_skips_compiling(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("time.perf_counter", lambda: clock[0])
    with phases.recording() as timeline, phases.stopwatch() as watch:
        for outer, inner in itertools.product([2], [5, 7]):
            with phases.phase("work"):
                clock[0] += outer
                with phases.phase(phases.COMPILE):
                    clock[0] += inner
    assert (timeline.seconds, watch.seconds) == ({"other": 0, "work": 4, "compile": 12}, 4)


class Halve(gm.Step):
    family, method, lossless = "mine", "halve", False

    def transform(self, graph):
        return graph.with_columns(vertex={"x": graph.vertex_columns["x"][:, :2]}), {}


def test_a_lossy_step_adds_the_accuracy_the_error_and_the_memory():
    x = np.tile(np.array([[1, 0, 3, 0], [0, 1, 3, 0], [0, 2, 0, 0], [4, 0, 0, 0]], np.float32), (2500, 1))
    graph = gm.grid(100).with_columns(vertex={"x": x, "y": np.tile([0, 0, 1, 0], 2500)})

    def scores(on):
        x = on.vertex_columns["x"]
        np.ones((x.shape[1], 100_000))
        return x.reshape(len(x), -1, 2).sum(axis=1)

    result = gm.compare(scores, graph, Halve()(graph), repeat=1)
    assert (result.baseline_accuracy, result.prepared_accuracy, result.accuracy_change) == (1, 0.75, -0.25)
    assert (result.output_error, result.outputs_changed) == (pytest.approx((18 / 46) ** 0.5), 0.25)
    assert result.memory_saved_bytes == pytest.approx(x.nbytes / 2 + 2 * 800_000, rel=0.01)
    assert "-25.0 points" in str(result) and "MiB saved" in str(result)
    own = gm.compare(scores, graph, Halve()(graph), repeat=1, accuracy=lambda out: float(out[0, 0]))
    assert own.accuracy_change == -3


def test_a_lossless_step_or_a_workload_with_no_result_adds_no_loss():
    graph = gm.grid(3).with_columns(vertex={"x": np.ones((9, 4))})
    assert list(
        gm.compare(gm.Graph.degrees, graph, gm.prepare(graph, "reorder:dbg"), repeat=1).as_dict()
    ) == [
        *("baseline_seconds", "prepared_seconds", "prep_seconds", "speedup", "speedup_interval"),
        *("break_even_runs", "verdict", "pairs"),
    ]
    result = gm.compare(lambda _: None, graph, Halve()(graph), repeat=1)
    assert result.output_error is result.accuracy_change is None and result.memory_basis


def test_output_errors_of_unreachable_vertices_and_of_results_in_parts():
    before, after = [np.array([3.0, np.inf, np.inf]), {"a": 4.0}], [np.array([3.0, np.inf, 9]), {"a": 5.0}]
    assert output_loss(before, after) == {"output_error": 0.2, "outputs_changed": 0.5}
    assert output_loss(np.array([10**6, 0]), np.array([10**6, 1]))["outputs_changed"] == 0.5
    assert output_loss(np.ones(3), np.ones(2)) == {}
