"""A framework's runs, timed apart from its import and its one-off conversions."""

import contextlib
import importlib
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...errors import DeviceError, InputError
from ...gnn.layouts import refuse_sampled
from ...gnn.model import Model
from ...gnn.passing import FUSED, MODES, MP
from ...gnn.registry import BUILT_IN
from ...graph.graph import Graph, require_graph
from ...runtime.arrays import Array
from ...runtime.checks import one_of, whole_number
from ...runtime.extras import require
from ...runtime.phases import phase, progress
from ...runtime.work import Meter

_PACKAGES = {"pyg": "torch_geometric", "dgl": "dgl"}


@dataclass(frozen=True)
class FrameworkRun:
    output: Array  # rows as `graph.ids`
    version: str
    path: str
    run_seconds: list[float]
    kernels: Meter  # summed over as many runs again, under PyTorch's profiler


@contextlib.contextmanager
def _variable(name: str, value: str) -> Iterator[None]:
    before, os.environ[name] = os.environ.get(name), value
    try:
        yield
    finally:
        del os.environ[name]
        if before is not None:
            os.environ[name] = before


def quiet_profiler() -> contextlib.AbstractContextManager[None]:
    """Or PyTorch's profiler logs each start and stop."""
    return _variable("KINETO_LOG_LEVEL", "6")


def network_class(name: str) -> Any:
    """Import "pyg" or "dgl", and give its subclass of `network.Network`."""
    package = _PACKAGES[one_of("framework", name, _PACKAGES)]
    # Told no backend, DGL announces its choice on stdout and records it in ~/.dgl.
    with phase(f"import {name}"), _variable("DGLBACKEND", "pytorch"), quiet_profiler():
        require("torch", name)
        require(package, name)
        return importlib.import_module(f".{name}_network", __package__).NETWORK


def _check(name: str, model: Model, graph: Graph, shape: tuple[int, int], device: str) -> None:
    if type(model) not in BUILT_IN.values():
        raise InputError(f"{name} has no layers for {model.name}: only {', '.join(BUILT_IN)} run there")
    if any(key.startswith("quantized.") for key in model.weights):
        raise InputError(f"{name} has no layers for a model that was trained to round its rows")
    refuse_sampled(graph, f"the model in {name}")
    if device not in ("cpu", "cuda", "hip"):
        raise DeviceError(f"PyTorch cannot run on {device}, so neither can {name}")
    if not graph.num_vertices:
        raise InputError(f"the graph has no vertices for {name} to run on")
    if shape[1] != model.inputs:
        raise InputError(f"the model takes {model.inputs:,} features for each vertex, not {shape[1]:,}")


def run_in_framework(
    name: str,
    model: Model,
    graph: Graph,
    features: Any = None,
    *,
    mode: str = FUSED,
    device: str = "cpu",
    repeat: int = 1,
) -> FrameworkRun:
    """Mode "mp" is PyG's path for an `edge_index`. Otherwise the framework takes its usually fastest path."""
    require_graph(graph)
    features = model.matched_features(graph, features)
    graph = model.graph_for_all_layers(graph, name)
    mode, repeat = one_of("mode", mode, MODES), whole_number("repeat", repeat, 1)
    _check(name, model, graph, features.shape, device)
    features, kind = model.checked_features(graph, features, mode), network_class(name)
    from .network import EDGE_INDEX, Route
    from .profiling import profiled

    with phase(f"load {name}"):
        passes_messages = name == "pyg" and mode == MP
        route = Route(EDGE_INDEX) if passes_messages else kind.routes(model, graph, features, device)[0]
        network = kind(model, graph, features, route, device)
    with network.running():
        with phase(f"warm up {name}"):
            network()
        seconds = []
        for run in range(repeat):
            out = None  # or two results would be alive at once
            with phase(f"infer in {name}"):
                progress(f"run {run + 1} of {repeat}")
                start = time.perf_counter()
                out = network()
                seconds.append(time.perf_counter() - start)
        with phase(f"load {name}"):
            output = network.by_id(out)
        del out
        with phase(f"profile {name}"), quiet_profiler():
            _, kernels = profiled(network, repeat)
    return FrameworkRun(output, kind.version, str(network.route), seconds, kernels)
