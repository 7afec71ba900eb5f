"""What the verifiers share. They use NumPy and SciPy, and none of the operators that they check."""

from collections.abc import Iterator

import numpy as np

from ..errors import VerificationError
from ..graph.graph import Graph
from ..runtime.arrays import Array

_BATCH = 1 << 22


def require(graph: Graph, holds: Array, fault: str) -> None:
    """`holds` has a truth value for each vertex."""
    if not holds.all():
        vertex = graph.ids[~holds][:1].tolist()[0]
        others = np.count_nonzero(~holds) - 1
        where = f"vertex {vertex!r}" + f" and {others:,} more" * bool(others)
        raise VerificationError(f"verification failed at {where}: {fault}")


def arc_batches(graph: Graph) -> Iterator[tuple[Array, Array]]:
    """Sources and targets of all arcs, as positions, a few million at a time."""
    sources, targets, _ = graph.with_weights(None).to_coo()
    for start in range(0, len(sources), _BATCH):
        yield sources[start : start + _BATCH], targets[start : start + _BATCH]
