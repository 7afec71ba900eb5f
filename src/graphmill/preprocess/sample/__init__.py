"""A sampler draws small batches of a graph, to train or infer on one at a time.

`batch_size` is the number of seeds. For the subgraph methods other than `hgsampling`, it is about the number
of vertices drawn, and 0 means a quarter of the graph, from 32 to 6,000. Any other option that is 0 by default
follows from the batch size.

`fanouts` and `sizes` have a count for each hop, the seeds' hop first, as a list or as text such as `10/5`. A
fan-out of -1 means all neighbours. Sampling follows edges backwards, from target to source, and ignores their
weights.

The layer-wise methods (`fastgcn`, `ladies` and `asgcn`) keep each layer's targets in the layer below, since
models read a vertex's own row. That term is therefore exact, where the papers sample it.

The GraphSAINT methods first draw subgraphs until these hold `coverage` times the graph's vertices. How often
each vertex and edge appeared gives the weights, so a lower `coverage` is quicker and rougher. The counts take
4 bytes for each edge and, while they are made, about 80 for each vertex. With `coverage=0`, and in a batch
that is grown from given seeds as in inference, no counts are needed: a vertex's edges in the batch stand
equally for all its edges.
"""

import dataclasses
from typing import Any

from ...errors import InputError
from ...graph.graph import Graph, require_graph
from ..catalog import parse_step
from .common.base import Sampler, Sampling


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
    """Index a graph for drawing batches.

    The index stays in memory. It takes 4 bytes for each arc, and up to about 20 if the graph is directed,
    typed or reordered.

    Args:
        graph: The graph to sample.
        method: A name such as `"sage"`, or a step such as `"sample:sage,fanouts=10/5"`.
        seed: The seed of the draws. By default it is the step's, or else 0.
        **parameters: The method's options, which override the step's own.

    Returns:
        The sampler.

    Example:
        >>> gm.sampler(gm.grid(10), "sage", fanouts=[2]).sample([55])
        <Batch: 1 seeds, 3 vertices, 2 edges>
    """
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
