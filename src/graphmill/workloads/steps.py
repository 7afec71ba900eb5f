"""Every step by name, and chains of steps."""

from collections.abc import Iterable
from typing import Any

from ..errors import InputError
from ..graph.graph import Graph, require_graph
from ..preprocess.catalog import Catalog, configured, name_in, naming_step
from ..preprocess.ordering import AUTO, check_order, check_order_after
from ..preprocess.step import Step
from ..runtime.checks import valid_seed

_CATALOG = Catalog("graphmill.preprocess", "graphmill.workloads.learned")


def methods() -> list[Step]:
    """List every pre-processing method.

    Returns:
        A step for each method, with its default settings.

    Example:
        >>> [step.name for step in gm.methods() if step.family == "reconstruct"]
        ['reconstruct:graphact', 'reconstruct:hag']
    """
    return _CATALOG.methods()


def step(text: str, **parameters: Any) -> Step:
    """Make the step that a STEP string names.

    Args:
        text: `family:method[,key=value...]`.
        **parameters: Settings, which override those in `text`.

    Returns:
        The step, with its settings checked.

    Example:
        >>> gm.step("sparsify:dropedge,rate=0.5", seed=1).parameters
        {'rate': 0.5, 'symmetric': True, 'seed': 1}
    """
    return parse_step(text, parameters, seed=0)


def parse_step(text: str, keywords: dict[str, Any], seed: int) -> Step:
    family, colon, _ = name_in(text)
    if family != AUTO:
        return _CATALOG.parse(text, keywords, seed)
    from .auto.step import Auto  # it loads the estimates, and the steps that it chooses among

    with naming_step(text):
        if colon:
            raise InputError("write it as auto,workload=bfs,runs=1000")
        return configured(Auto(), text, keywords, seed)


def parse_steps(steps: Iterable[Any], seed: int = 0) -> list[Step]:
    """Steps, STEP strings, or lists of them, in an order that wastes none."""
    flat = [one for given in steps for one in (given if isinstance(given, list | tuple) else [given])]
    parsed = [one if isinstance(one, Step) else parse_step(one, {}, valid_seed(seed)) for one in flat]
    check_order(parsed)
    return parsed


def prepare(graph: Graph, *steps: str | Step | list[str | Step], seed: int = 0) -> Graph:
    """Apply pre-processing steps to a graph, each in turn.

    All steps are checked before any runs, and an order that would waste one is refused.

    Args:
        graph: The graph, which is not changed.
        *steps: STEP strings, steps, or lists of those. The step `"auto,workload=NAME,runs=N"` chooses others
            from the graph's statistics.
        seed: The seed of the STEP strings that give none.

    Returns:
        The prepared graph. Its `history` has each step's cost.

    Example:
        >>> prepared = gm.prepare(gm.grid(4), "sparsify:dropedge,rate=0.5", "reorder:rcm")
        >>> prepared.num_edges, prepared.history[-1].step
        (12, 'reorder:rcm')
    """
    require_graph(graph)
    parsed = parse_steps(steps, seed)
    check_order_after(graph, parsed)
    for one in parsed:
        graph = one(graph)
    return graph
