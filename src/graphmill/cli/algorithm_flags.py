"""The flags of `run` that are an algorithm's own arguments."""

import inspect
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ..errors import InputError
from .flags import together

if TYPE_CHECKING:
    from ..graph.graph import Graph

RANDOM = "random"


def _sweeps(_context: Any, _option: Any, typed: Any) -> Any:
    return typed if typed in (None, "all") else click.INT(typed)


_FLAGS: dict[str, dict[str, Any]] = {
    "source": {
        "metavar": "ID",
        "help": "An id, ids separated by commas, or random. Default: the first vertex.",
    },
    "sink": {"metavar": "ID", "help": "max-flow: where the flow ends."},
    "parents": {"is_flag": True, "help": "bfs, sssp: also give each vertex's parent."},
    "weighted": {"is_flag": True, "help": "Use the weights, where an algorithm ignores them by default."},
    "iterations": {"type": int, "help": "pagerank, hits, label-propagation: do exactly this many."},
    "tol": {
        "type": float,
        "help": "pagerank: stop below this L1 change; hits: below this L1 error. Default: 1e-6 and 1e-8.",
    },
    "damping": {
        "type": float,
        "help": "pagerank: the chance of following an edge, NetworkX's alpha. Default: 0.85.",
    },
    "method": {"metavar": "NAME", "help": "sssp: auto, delta-stepping or bellman-ford. Default: auto."},
    "delta": {"type": float, "help": "sssp: a fixed width for the buckets."},
    "samples": {"type": int, "help": "betweenness: estimate from this many random sources."},
    "endpoints": {"is_flag": True, "help": "betweenness: a path also counts for its ends."},
    "hops": {"type": int, "help": "k-hop: how far to go. Default: 1."},
    "resolution": {"type": float, "help": "louvain: higher gives smaller communities. Default: 1."},
    "sweeps": {
        "metavar": "N",
        "callback": _sweeps,
        "help": "diameter: searches, or all for exact. Default: 16.",
    },
    "vector": {"metavar": "COLUMN", "help": "spmv: a vertex column. Default: all ones."},
    "transpose": {"is_flag": True, "help": "spmv: sum over in-edges."},
    "direction": {"metavar": "WAY", "help": "bfs, sssp, k-hop: auto, push or pull. Default: auto."},
    "balance": {
        "metavar": "BY",
        "help": "bfs, sssp, k-hop: share work by edges (merge-path) or vertices (thread-mapped, "
        "block-mapped). Default: edges.",
    },
}
algorithm_flags = together(*(click.option(f"--{name}", **settings) for name, settings in _FLAGS.items()))


def take_options(
    name: str, parameters: dict[str, inspect.Parameter], given: dict[str, Any]
) -> dict[str, Any]:
    """Take the algorithm's flags out of `given`. Another algorithm's may come from a config file only."""
    values = {flag: given.pop(flag) for flag in _FLAGS}
    accepted, context = {*parameters, *["source"] * ("sources" in parameters)}, click.get_current_context()
    for flag in values:
        if flag not in accepted and context.get_parameter_source(flag) is ParameterSource.COMMANDLINE:
            raise InputError(f"--{flag} does not apply to {name}")
    options = {flag: value for flag, value in values.items() if flag in accepted and value is not None}
    if "sink" in parameters and "sink" not in options:
        raise InputError(f"{name} needs --sink")
    if options.get("weighted") is False and parameters["weighted"].default is None:
        del options["weighted"]  # leaving the flag out does not ask for weights of 1
    if options.get("sweeps") == "all":
        options["sweeps"] = None
    return options | ({"seed": given["seed"]} if "seed" in parameters else {})


def _sources(graph: "Graph", typed: str | None, count: int, seed: int, sink: Any) -> list[Any]:
    import numpy as np

    from ..graph.ids import id_column
    from ..runtime.random import permutation, stream

    if typed is None or graph.num_vertices == 0:
        return graph.ids[:1].tolist() or [typed]
    if graph.id_index.is_text and graph.id_index.find(id_column([typed], "source"))[0] >= 0:
        return [typed]  # an id may hold a comma, or be the word random
    if typed != RANDOM:
        return [graph.id_index.parse(part.strip()) for part in typed.split(",")]
    candidates = graph.ids[graph.degrees() > 0] if graph.num_edges else graph.ids
    if sink is not None and len(candidates) > 1:
        candidates = candidates[candidates != sink]
    return np.resize(candidates[permutation(len(candidates), stream(seed, "sources"))], count).tolist()


def plan_runs(
    graph: "Graph", parameters: dict[str, inspect.Parameter], options: dict[str, Any], repeat: int, seed: int
) -> list[dict[str, Any]]:
    """The arguments of each different run: one for each source, unless the algorithm takes a set of them."""
    options = dict(options)
    typed = options.pop("source", None)
    if "sink" in options:
        options["sink"] = graph.id_index.parse(options["sink"])
    takes_set = "sources" in parameters and (typed is not None or parameters["sources"].default is not None)
    if not (takes_set or "source" in parameters):
        return [options]
    sources = _sources(graph, typed, repeat, seed, options.get("sink"))
    for source in sources if sources != [None] else ():
        graph.id_index.positions([source], "source")  # before any run
    if takes_set and typed != RANDOM:
        return [options | {"sources": None if sources == [None] else sources}]
    return [options | {"sources" if takes_set else "source": source} for source in sources]
