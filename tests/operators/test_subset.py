import inspect
import math
import runpy
from collections import namedtuple

import numpy as np
import pytest

import graphmill as gm
from graphmill.analytics.registry import ALGORITHMS
from graphmill.runtime import portable, subset

State = namedtuple("State", "values")
PRELUDE = (
    "import math, numpy as np, graphmill as gm\nTABLE = np.ones(3)\n\ndef rule(vertex, state):\n    x = 1\n"
)
LINE = 6


def total(function, size=3):
    graph = gm.grid(100)
    return gm.reduce(graph, gm.Frontier.all_vertices(graph), function, State(np.ones(size)))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("return [1, 2][0]", "`list` is outside the subset"),
        ("print(vertex)", "`print` is outside"),
        ("return len('text')", "`'text'` is outside"),
        ("return np.sum(state.values)", "`np.sum` .* cannot be used"),
        ("return state.values.sum()", "the call of `state.values.sum`"),
        ("return state.values[1:][0]", "`slice` is outside"),
        ("return state.values[-1]", "a negative index"),
        ("for v in state.values: x += v", "anything but `range`"),
        ("return vertex in (1, 2)", "`in` is outside"),
        ("raise ValueError", "`raise` is outside"),
        ("return TABLE[0]", "pass it in the state"),
        ("return missing", "`missing` is not defined"),
        ("state.values = 1", "cannot be assigned"),
        ("return state.nothing[0]", "cannot compile rule: Unknown attribute 'nothing'"),
        ("return state.values[0.5]", "cannot compile rule"),
        ("return gm.atomic.bit_or(state.values, 0, 1)", "needs an array of integers"),
        ("return gm.atomic.min(state.values[0], 1)", "the array and the index apart"),
        ("return state.values[vertex]", "an index is outside its array"),
        ("return state.values[vertex % 3 - 1]", "an index is outside its array"),
        ("return gm.atomic.add(state.values, vertex, 1.0)", "an index is outside its array"),
    ],
)
def test_a_fault_in_a_users_function_names_its_line(tmp_path, threads, line, message):
    (tmp_path / "mine.py").write_text(f"{PRELUDE}    {line}\n")
    with pytest.raises(gm.KernelError, match=f"mine.py, line {LINE}.*{message}") as caught:
        total(runpy.run_path(str(tmp_path / "mine.py"))["rule"])
    assert "\n" not in str(caught.value)


def halve(number):
    """A docstring is welcome."""
    steps: int = 0
    while number > 1:
        number, steps = number // 2, steps + 1
    return steps


def test_the_subset_means_what_it_means_in_python():
    scale = 3

    def rule(vertex, state):
        result = (
            (vertex - 50) // 7 + (vertex - 50) % 7 + halve(vertex) * scale + math.floor(math.sqrt(vertex))
        )
        for step in range(1, min(vertex, 9), 2):
            if step == 3:
                continue
            result += abs(-step) if 2 < step <= 7 and not vertex & 1 else int(state.values[0] * math.pi)
        return result

    for scale in (3, 4):  # noqa: B007 (the rule reads it, and a changed constant must be noticed)
        assert total(rule) == sum(rule(vertex, State(np.ones(3))) for vertex in range(10_000))


def test_recursion_and_division_by_zero_are_errors():
    def endless(vertex, state):
        return endless(vertex, state)

    with pytest.raises(gm.KernelError, match="recursion"):
        total(endless)
    with pytest.raises(gm.KernelError, match="division by zero"):
        total(lambda vertex, state: 1 // (vertex - 9000))


def test_rows_of_a_table_are_checked_and_arrays_cannot_hide_in_defaults():
    with pytest.raises(gm.KernelError, match="outside its array"):
        total(lambda vertex, state: state.values[vertex % 2 - 1][0], size=(3, 3))
    table = np.ones(3)
    with pytest.raises(gm.KernelError, match="default must be a number"):
        total(lambda vertex, state=table: 1)


def test_a_function_with_no_source_still_runs_with_its_indices_checked():
    rule = eval("lambda vertex, state: state.values[vertex]")
    assert total(rule, size=10_000) == 10_000
    with pytest.raises(gm.KernelError, match="outside its array"):
        total(rule)


def test_the_built_in_algorithms_keep_to_the_subset(monkeypatch):
    seen, rebound = set(), portable._rebound
    monkeypatch.setattr(portable, "_compiled", {})
    monkeypatch.setattr("graphmill.operators.functions._compiled_once", portable.portable)
    monkeypatch.setattr(
        portable, "_rebound", lambda function, names: seen.add(function) or rebound(function, names)
    )
    graph = gm.prepare(gm.grid(3), "reorder:random")
    directed = gm.Graph.from_edges([0, 1], [1, 2], [-1, 2])
    gm.sssp(directed, 0, parents=True), gm.clustering(directed), gm.label_propagation(graph, iterations=1)
    for algorithm in ALGORITHMS.values():
        required = [name for name, one in algorithm.parameters.items() if one.default is one.empty]
        with gm.traversals():  # which keeps a small search on the operators
            algorithm.run(graph, *range(len(required)))
    large = gm.read("urand:12")
    gm.pagerank(large), gm.components(large), gm.sssp(large.with_weights(np.arange(large.num_edges) % 99), 0)
    modules = {inspect.getmodule(function).__name__.split(".")[-1] for function in seen}
    assert {"bfs", "sssp", "betweenness", "searches", "triangles", "_local_moving", "louvain"} < modules
    for function in seen:
        subset.check_subset(function)
