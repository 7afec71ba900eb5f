"""Samplers: small batches of a graph, to train or infer on one at a time."""

import dataclasses
from typing import Any

from ...errors import InputError
from ...graph.graph import Graph, require_graph
from ..registry import parse_step, step
from ._base import Sampler, Sampling


def sampler(
    graph: Graph, method: str | Sampling, *, seed: int | None = None, **parameters: Any
) -> Sampler[Any]:
    """A sampler of `graph`. `method` is a name such as "sage", or a step such as "sample:sage,fanouts=10/5".

    Keywords override the step's own settings, its `seed` too, which is otherwise 0.
    """
    require_graph(graph)
    if seed is not None:
        parameters["seed"] = seed
    if isinstance(method, Sampling):
        parameters, method = method.parameters | parameters, method.name
    if isinstance(method, str) and ":" not in method.partition(",")[0]:
        method = f"sample:{method}"
    chosen = parse_step(method, parameters, 0) if isinstance(method, str) else method
    if not isinstance(chosen, Sampling):
        raise InputError(f"expected a sampling method such as 'sage', not {str(method)!r}")
    return chosen.sampler(graph)


def sampling_of(graph: Graph) -> Sampling | None:
    """The last sampling step that was applied to `graph`, if there is one."""
    for record in reversed(graph.history):
        if record.step.startswith(f"{Sampling.family}:"):
            chosen = step(record.step, **record.parameters)
            assert isinstance(chosen, Sampling)
            return chosen
    return None


def sampler_of(graph: Graph, *, layers: int | None = None, **changes: Any) -> Sampler[Any] | None:
    """The sampler that `graph`'s history asks for, if any, fitted to a model of so many `layers`."""
    chosen = sampling_of(graph)
    if chosen is None:
        return None
    chosen = dataclasses.replace(chosen, **changes)
    return (chosen if layers is None else chosen.for_layers(layers)).sampler(graph)
