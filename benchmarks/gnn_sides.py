"""The sides of a GNN benchmark: one of our modes, or one of a framework's routes."""

import time
from typing import NamedTuple

import numpy as np

import graphmill as gm
from graphmill import gnn
from graphmill.gnn.passing import MODES
from graphmill.interop.frameworks.running import network_class, quiet_profiler
from graphmill.measure.inference import relative_difference, time_inference
from graphmill.runtime.phases import COMPILE, recording
from graphmill.runtime.work import KernelWork

from .timing import best_of, seconds_of

OURS, FRAMEWORKS = "graphmill", ("pyg", "dgl")
PEERS = (*FRAMEWORKS, "compiled", "mkl")
UNLABELLED_OUTPUTS = 16
LONG_SECONDS = 3  # beside so long a run, neither the profiler nor a first call's set-up shows
_TOLERANCE = 1e-3  # hubs add up 100,000 float32s, and each side in another order
_ROWS_COMPARED = 100_000
_SETTLE_SECONDS = 0.025  # until the last side's idle threads have stopped spinning
_BURST_SECONDS = 0.025  # a short run is repeated, so that its threads are awake and its caches warm


def peer_class(name):
    """None for MKL where it is not installed."""
    if name in FRAMEWORKS:
        return network_class(name)
    from . import gnn_by_hand, mkl

    return gnn_by_hand.CompiledNetwork if name == "compiled" else mkl.library() and gnn_by_hand.MklNetwork


class Way(NamedTuple):
    framework: str
    route: object  # ours is a mode's name


class Case(NamedTuple):
    graph: gm.Graph
    model: gnn.Model

    @classmethod
    def of(cls, graph, name, hidden):
        columns = graph.vertex_columns
        outputs = int(columns["y"].max()) + 1 if "y" in columns else UNLABELLED_OUTPUTS
        return cls(graph, gnn.random_model(name, columns["x"].shape[1], hidden=hidden, outputs=outputs))

    def fresh(self):
        """The graph and its features with nothing converted yet, so that each side pays for its own."""
        return self.graph.with_parts(), gnn.Features(self.graph.vertex_columns["x"])

    def ways(self):
        theirs = [
            Way(name, route)
            for name in PEERS
            if peer_class(name)
            for route in peer_class(name).routes(self.model, *self.fresh())
        ]
        return [*(Way(OURS, mode) for mode in MODES), *theirs]

    def bytes_needed(self, way):
        return (
            0
            if way.framework == OURS
            else peer_class(way.framework).bytes_needed(self.model, self.graph, way.route)
        )


def _sample(output):
    return np.array(output[:: len(output) // _ROWS_COMPARED + 1])


def _burst(run):
    time.sleep(_SETTLE_SECONDS)
    seconds = [seconds_of(run)]
    while sum(seconds) < _BURST_SECONDS:
        seconds.append(seconds_of(run))
    return min(seconds)


class Ours:
    """Making a side converts its inputs and runs it once: that gives `sample`, `one_off` and `kernels`."""

    def __init__(self, case, way):
        self._job = case.model, *case.fresh(), way.route
        with recording() as timeline:
            self.profile()
        self.one_off = {
            name: timeline.seconds[name]
            for name in ("features", "adjacency", COMPILE)
            if name in timeline.seconds
        }

    def profile(self):
        result = time_inference(*self._job, 1)
        self.sample, self.kernels = _sample(result.output), result.kernels
        rest = result.run_seconds[0] - sum(work.seconds for work in self.kernels.values())
        self.kernels["other"] = KernelWork(1, max(rest, 0))

    def time(self):
        model, graph, features, mode = self._job
        return _burst(lambda: model(graph, features, mode=mode))


class Theirs:
    def __init__(self, case, way):
        kind = peer_class(way.framework)
        with recording() as timeline:
            self._network = kind(case.model, *case.fresh(), way.route)
        self.one_off = {
            "load" if name == "other" else name: spent for name, spent in timeline.seconds.items()
        }
        self._is_framework = way.framework in FRAMEWORKS
        if not self._is_framework:  # its first run compiles, or converts the matrices
            self.profile()
        self.profile()

    def profile(self):
        from graphmill.interop.frameworks.profiling import profiled

        with self._network.running(), quiet_profiler():
            if self._is_framework:
                out, self.kernels = profiled(self._network, 1)
            else:  # the profiler sees neither MKL nor compiled code
                start, out = time.perf_counter(), self._network()
                self.kernels = {"other": KernelWork(1, time.perf_counter() - start)}
            self.sample = _sample(self._network.by_id(out))

    def time(self):
        with self._network.running():
            return _burst(self._network)


def race(case, ways, rounds, seconds, expected=None):
    """A record for each way, and the rows that all were checked against: `expected`, or the first way's.

    The ways take turns for `rounds` rounds, or for as many as fit in `seconds`, but at least one. Where time
    is short, a long first run stands as its way's time.
    """
    start, sides, records = time.perf_counter(), {}, {}
    for way in ways:
        side = sides[way] = (Ours if way.framework == OURS else Theirs)(case, way)
        expected = side.sample if expected is None else expected
        difference = relative_difference(side.sample, expected)
        assert difference <= _TOLERANCE, f"{case.model} on {case.graph}: {way} differs by {difference}"
        records[way] = {"difference": difference, "one_off": side.one_off}
    first = {way: sum(work.seconds for work in side.kernels.values()) for way, side in sides.items()}
    rounds = min(rounds, int(max(seconds - (time.perf_counter() - start), 0) / sum(first.values())))
    again = {way: side.time for way, side in sides.items() if rounds or first[way] < LONG_SECONDS}
    for way, best in (first | best_of(again, max(rounds, 1))).items():
        if best < 10 * _BURST_SECONDS:  # a first run's set-up would show in so short a profile
            time.sleep(_SETTLE_SECONDS)
            sides[way].profile()
        kernels = {name: work.seconds for name, work in sides[way].kernels.items()}
        records[way] |= {"seconds": best, "rounds": max(rounds, 1) if way in again else 0, "kernels": kernels}
    return records, expected
