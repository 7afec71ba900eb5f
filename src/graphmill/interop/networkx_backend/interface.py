"""What NetworkX's dispatcher calls: its hooks, and each function of `info` as an attribute.

The functions have NetworkX's parameters, with a `Converted` of one node or more for the graph. One declines
by raising NotImplementedError, before it draws a random number or consumes an iterator, so that NetworkX
can still run the same call.
"""

import functools
import importlib
import operator
from collections.abc import Callable
from typing import Any

import networkx as nx

from ...errors import InputError
from ...runtime.gpu.choice import CPU, on_device
from .arguments import known_arguments, networkx_function
from .converted import Converted, RefusedError
from .info import MODULE_OF

# Earlier releases scale sampled betweenness differently, and return other types.
_OLDEST_NETWORKX = (3, 6)
_FEWEST_NODES = 200
# These stop early or visit each edge once, which takes NetworkX about as long as a conversion takes.
_CHEAP = {"connectivity", "reach"}
_ONE_SEARCH = {
    "dijkstra_path_length",
    "shortest_path_length",
    "single_source_shortest_path_length",
    "single_target_shortest_path_length",
}


def convert_from_nx(graph: Any, **_selection: Any) -> Converted:
    """The selection of attributes is not needed, since each is read when first used."""
    # The dispatcher warns, whenever it reuses a conversion, that edited weights go unseen. They do not, so
    # it is left with nothing to reuse; `structure_of` has an entry of its own in the same cache.
    cache = getattr(graph, "__networkx_cache__", None) or {}
    cache.get("backends", {}).pop("graphmill", None)
    return Converted(graph)


def convert_to_nx(result: Any, *, name: str | None = None) -> Any:
    return result.original if isinstance(result, Converted) else result


def can_run(name: str, args: Any, kwargs: Any) -> bool | str:
    if tuple(int(part) for part in nx.__version__.split(".")[:2] if part.isdigit()) < _OLDEST_NETWORKX:
        return "graphmill follows NetworkX {}.{} and later".format(*_OLDEST_NETWORKX)
    return True


def should_run(name: str, args: Any, kwargs: Any) -> bool | str:
    """Asked under `backend_priority` only; `backend="graphmill"` always runs."""
    if MODULE_OF[name] in _CHEAP or name in _ONE_SEARCH:
        return "converting the graph would cost as much as the answer"
    graph = args[0] if args else kwargs.get(_graph_parameter(name), ())
    if len(graph) < _FEWEST_NODES:
        return "the graph is small"
    arguments = known_arguments(name, _implementation(name), args, kwargs)
    nodes = arguments.get("nodes")
    if arguments.get("cutoff") is not None or (
        nodes is not None and (nodes in graph or operator.length_hint(nodes) < _FEWEST_NODES)
    ):
        return "NetworkX would visit only a part of the graph"
    return True


@functools.cache
def _implementation(name: str) -> Callable[..., Any]:
    return getattr(importlib.import_module(f".{MODULE_OF[name]}", __package__), name)


def _graph_parameter(name: str) -> str:
    return "flowG" if MODULE_OF[name] == "flows" else "G"


def _serve(name: str, /, *args: Any, **kwargs: Any) -> Any:
    function = _implementation(name)
    arguments = known_arguments(name, function, args, kwargs)
    graph = arguments.pop(_graph_parameter(name))
    if not isinstance(graph, Converted):
        raise NotImplementedError("expected a NetworkX graph")
    graph = Converted(graph.original)  # the caller may have kept the other since an earlier call
    try:
        if len(graph) > 0:  # without nodes there is nothing to compute, and the releases differ in errors
            with on_device(CPU):  # NetworkX's callers expect every function to work
                return function(graph, **arguments)
    except InputError as error:  # past one of graphmill's limits, which NetworkX may not share
        raise NotImplementedError(str(error)) from error
    except RefusedError:
        pass
    return networkx_function(name)(graph.original, **arguments, backend="networkx")


def __getattr__(name: str) -> Any:
    if name not in MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return functools.partial(_serve, name)
