"""Every step by name, and chains of steps."""

import importlib
from collections.abc import Iterable
from typing import Any

from ..errors import InputError
from ..graph.graph import Graph, require_graph
from ..runtime.checks import valid_seed
from .catalog import Catalog, configured, name_in, naming_step
from .ordering import AUTO, check_order, check_order_after
from .step import Step

_CATALOG = Catalog("graphmill.preprocess")


def methods() -> list[Step]:
    """Every pre-processing method, with its default settings."""
    return _CATALOG.methods()


def step(text: str, **parameters: Any) -> Step:
    """The step that `family:method[,key=value...]` names. Settings may also be given as keywords."""
    return parse_step(text, parameters, seed=0)


def parse_step(text: str, keywords: dict[str, Any], seed: int) -> Step:
    family, colon, _ = name_in(text)
    if family != AUTO:
        return _CATALOG.parse(text, keywords, seed)
    auto = importlib.import_module("..measure.tuning.auto", __package__)

    with naming_step(text):
        if colon:
            raise InputError("write it as auto,workload=bfs,runs=1000")
        return configured(auto.Auto(), text, keywords, seed)


def parse_steps(steps: Iterable[Any], seed: int = 0) -> list[Step]:
    """Steps, STEP strings, or lists of them, in an order that wastes none."""
    flat = [one for given in steps for one in (given if isinstance(given, list | tuple) else [given])]
    parsed = [one if isinstance(one, Step) else parse_step(one, {}, valid_seed(seed)) for one in flat]
    check_order(parsed)
    return parsed


def prepare(graph: Graph, *steps: str | Step | list[str | Step], seed: int = 0) -> Graph:
    """`graph` after each step in turn. All are checked before any runs.

    `seed` is for the STEP strings that give none. Each step's cost is added to `history`. The step
    "auto,workload=NAME,runs=N" chooses others from the graph's statistics.
    """
    require_graph(graph)
    parsed = parse_steps(steps, seed)
    check_order_after(graph, parsed)
    for one in parsed:
        graph = one(graph)
    return graph
