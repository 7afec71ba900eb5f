"""Samplers: small batches of a graph, to train or infer on one at a time."""

import dataclasses
from typing import Any

from ...errors import InputError
from ...graph.graph import Graph, require_graph
from ..catalog import parse_step
from ._base import Sampler, Sampling


def sampling_step(method: str | Sampling, parameters: dict[str, Any]) -> Sampling:
    if isinstance(method, Sampling):
        parameters, method = method.parameters | parameters, method.name
    if isinstance(method, str) and ":" not in method.partition(",")[0]:
        method = f"sample:{method}"
    chosen = parse_step(method, parameters, 0) if isinstance(method, str) else method
    if not isinstance(chosen, Sampling):
        raise InputError(f"expected a sampling method such as 'sage', not {str(method)!r}")
    return chosen


def sampler(
    graph: Graph, method: str | Sampling, *, seed: int | None = None, **parameters: Any
) -> Sampler[Any]:
    """A sampler of `graph`."""
    require_graph(graph)
    if seed is not None:
        parameters["seed"] = seed
    return sampling_step(method, parameters).sampler(graph)


def sampling_of(graph: Graph) -> Sampling | None:
    """The last sampling step that was applied to `graph`, if there is one."""
    settings = graph.attachments.sampling
    return settings and sampling_step(*settings)


def sampler_of(graph: Graph, *, layers: int | None = None, **changes: Any) -> Sampler[Any] | None:
    """The sampler of `graph`'s sample step, if any, fitted to a model of so many `layers`."""
    chosen = sampling_of(graph)
    if chosen is None:
        return None
    chosen = dataclasses.replace(chosen, **changes)
    return (chosen if layers is None else chosen.for_layers(layers)).sampler(graph)
