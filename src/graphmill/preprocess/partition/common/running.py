"""From a method's name to its partition."""

import dataclasses
import re
from typing import Any

from ....errors import InputError, LimitError
from ....graph.graph import Graph, require_graph
from ....graph.streamed import StreamedGraph
from ....runtime.checks import valid_seed
from ....runtime.phases import phase
from ....wording import option
from ...catalog import parse_step
from .base import Partitioning, VertexCut, check_parts
from .result import Partition
from .source import Column, Source


def partitioner(method: str, *, parts: int | None, seed: int = 0, **parameters: Any) -> Partitioning:
    """The step that `method[,key=value...]` names, with every setting checked."""
    if not isinstance(method, str):
        raise InputError(f"the method must be a name such as 'metis' or 'hdrf', not {method!r}")
    text = f"partition:{method.strip().removeprefix('partition:')}"
    step = parse_step(text, parameters, valid_seed(seed))
    assert isinstance(step, Partitioning)
    is_in_text = bool(re.search(r",\s*parts\s*=", text, re.IGNORECASE))
    if parts is None and not is_in_text:
        raise InputError(f"say how many parts there are to be, as in {option('parts', 8)}")
    if is_in_text and parts not in (None, step.parts):
        raise InputError(f"the number of parts is given as both {step.parts} and {parts}")
    return step if parts is None else dataclasses.replace(step, parts=parts)


def refuse_limit(step: Partitioning) -> None:
    if not step.streams:
        raise LimitError(
            f"{step.method} needs the whole graph in memory; leave out {option('memory_limit')}, "
            "or use a streaming method such as fennel or hdrf"
        )


def _assigned(graph: Graph, step: Partitioning) -> tuple[Source, Column]:
    require_graph(graph)
    check_parts(step.parts, graph.num_vertices)
    if isinstance(graph, StreamedGraph):
        refuse_limit(step)
    with phase(step.name):
        source = Source(graph)
        return source, step.assign(source) if isinstance(step, VertexCut) else step.owners(source)


def assign(graph: Graph, step: Partitioning) -> Column:
    """The assignment alone, for a caller that has no use for the metrics."""
    return _assigned(graph, step)[1]


def run(graph: Graph, step: Partitioning) -> Partition:
    source, assignment = _assigned(graph, step)
    masters = step.fixed_masters(source) if isinstance(step, VertexCut) else None
    return Partition(source, step, step.parts, assignment, masters)


def partition(graph: Graph, method: str, *, parts: int, seed: int = 0, **parameters: Any) -> Partition:
    """Split a graph into parts.

    The result depends on the graph, the order of its `ids`, the parameters and the seed. Threads, a
    reordering and a memory limit do not change it.

    Args:
        graph: The graph.
        method: A name such as `"metis"` or `"hdrf"`.
        parts: The number of parts, from 1 to the number of vertices.
        seed: The seed of a method that draws.
        **parameters: The method's options.

    Returns:
        The assignment with its metrics.

    Example:
        >>> gm.partition(gm.grid(2), "ldg", parts=2).assignment.tolist()
        [0, 0, 1, 1]
    """
    return run(graph, partitioner(method, parts=parts, seed=seed, **parameters))
