"""Each workload as a plan: what the product's own code asks of a device, and the CPU's result.

A model's launches are replayed as they came. BFS and PageRank steer by what they read back, so one turn
of their loop is recorded, and a template repeats it.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ...analytics.centrality.pagerank import pagerank
from ...analytics.paths.bfs import bfs
from ...errors import InputError
from ...gnn.model import Model
from ...gnn.passing import FUSED
from ...graph.graph import Graph
from ...operators.gpu import traversal_control as control
from ...runtime.arrays import Array
from ...runtime.checks import whole_number
from ...runtime.gpu.choice import CPU, on_device
from ...runtime.gpu.device import DeviceArray
from ...runtime.gpu.sources import BLOCK
from ...wording import counted
from .recorder import Buffer, Download, Launch, Recorder, Upload

_DAMPING = 0.85
_SWEEP = ("sum_rows", "sum_borders", "sum_shards")  # the first two, or over G-Shards the third
# A device adds in another order. A hub's float32 sum then moves in its fourth or fifth digit.
_FLOAT32_TOLERANCE, _FLOAT64_TOLERANCE = 1e-3, 1e-9


@dataclass(frozen=True)
class Loop:
    """A template, and what goes in its gaps: launches, buffers and numbers."""

    template: str
    gaps: Mapping[str, Any]


Step = Upload | Launch | Loop


@dataclass(frozen=True)
class Plan:
    title: str
    steps: list[Step]
    result: Buffer
    expected: Array  # in the graph's internal order, as `result` is
    tolerance: float
    result_name: str = "output"


def model_plan(target: str, graph: Graph, model: Model, features: Any = None, mode: str = FUSED) -> Plan:
    def refuse(_out: Array) -> None:
        raise InputError(
            f"{model.name} cannot be exported: it reads an array back from the device while it runs, as a "
            "NumPy call or a product of two general sparse matrices does"
        )

    if model.quantized_training.rows:
        raise InputError(f"this {model.name} cannot be exported: the host rounds its hidden rows")
    features = model.matched_features(graph, features)
    with on_device(CPU):
        expected = np.asarray(model.internal_output(graph, features, mode))
    if not np.isfinite(expected).all():
        raise InputError("the outputs overflow float32: the features or the weights are too large")
    with on_device(recorder := Recorder(target, refuse)):
        out = model.internal_output(graph, features, mode)
    steps: list[Any] = recorder.take_steps()
    arguments = [one for step in steps if isinstance(step, Launch) for one in step.arguments.values()]
    if not (isinstance(out, DeviceArray) and any(one is out.buffer for one in arguments)):
        raise InputError(f"{model.name} cannot be exported: no kernel makes its output")
    return Plan(f"{model.name}, mode {mode}", steps, out.buffer, expected, _FLOAT32_TOLERANCE)


def _first(steps: list[Any], kernel: str) -> tuple[int, Launch]:
    return next((at, step) for at, step in enumerate(steps) if getattr(step, "kernel", None) == kernel)


def _read_after(steps: list[Any], start: int) -> Buffer:
    return next(step.buffer for step in steps[start:] if isinstance(step, Download))


def _bfs_plan(target: str, graph: Graph, source: Any = None) -> Plan:
    def say_done(out: Array) -> None:
        out.fill(0)
        if out.dtype == np.int64 and len(out) > control.MODE:
            out[control.MODE] = control.DONE

    source = graph.ids[:1].tolist()[0] if source is None else source
    expected = graph.topology.to_internal(bfs(graph, source, device=CPU))
    _ = graph.topology.incoming  # once it exists, the device gets it from the start, and may pull
    with on_device(recorder := Recorder(target, say_done)):
        bfs(graph, source)
    steps: list[Any] = recorder.take_steps()
    (start, plan), (_, wide) = _first(steps, "advance_plan"), _first(steps, "advance_wide")
    most_tiles = -(-(graph.num_vertices + graph.num_arcs) // BLOCK)  # idle blocks are slow to simulate
    gaps = {
        "plan": plan.having(collected="rounds"),
        "wide": replace(wide, blocks=min(wide.blocks, most_tiles)),
        "control": plan.arguments["control"],
        "at_mode": control.MODE,
        "at_rounds": control.ROUNDS,
        "done": control.DONE,
        "most_steps": graph.num_vertices + 2,
    }
    name = graph.ids[graph.id_index.positions([source], "source")].tolist()[0]
    loop, depths = Loop("bfs.cpp.in", gaps), plan.arguments["state_depths_"]
    return Plan(f"bfs from {name!r}", [*steps[:start], loop], depths, expected, 0.0, "depths")


def _pagerank_plan(target: str, graph: Graph, iterations: int = 20) -> Plan:
    iterations = whole_number("iterations", iterations, 0, 2**31 - 1)
    ranks = pagerank(graph, damping=_DAMPING, iterations=iterations, device=CPU)
    with on_device(recorder := Recorder(target, lambda out: out.fill(0))):
        pagerank(graph, damping=_DAMPING, iterations=1)
    steps: list[Any] = recorder.take_steps()
    (at_start, start), (_, last) = _first(steps, "fold"), _first(steps, "for_each")
    sweep = [(at, one) for at, one in enumerate(steps) if getattr(one, "kernel", None) in _SWEEP]
    (at_rows, rows), borders = sweep[0], [one.having(state_base_="base") for _, one in sweep[1:]]
    sums = _read_after(steps, at_rows)
    shares = rows.arguments["state_shares_"]
    gaps = {
        "start": start,
        "rows": rows.having(state_base_="base"),
        "borders": borders[0] if borders else "// No shard shares a vertex with another.",
        "last": last.having(state_shares_=shares),
        "totals": _read_after(steps, at_start),
        "blocks": start.blocks,
        "sums": sums,
        "summands": math.prod(sums.shape),
        "shares": shares,
        "next_shares": rows.arguments["state_next_shares_"],
        "vertices": graph.num_vertices,
        "iterations": iterations,
        "damping": _DAMPING,
    }
    uploads = [step for step in steps[at_start:] if isinstance(step, Upload)]
    return Plan(
        f"pagerank, {counted(iterations, 'iteration')}",
        [*steps[:at_start], *uploads, Loop("pagerank.cpp.in", gaps)],
        shares,
        graph.topology.to_internal(ranks),
        _FLOAT64_TOLERANCE,
        "shares",
    )


class Exportable(NamedTuple):
    plan: Callable[..., Plan]
    option: str  # the one that its plan takes


# An algorithm's loop runs in Python, so only those with a template for that loop can be exported.
EXPORTABLE = {"bfs": Exportable(_bfs_plan, "source"), "pagerank": Exportable(_pagerank_plan, "iterations")}
