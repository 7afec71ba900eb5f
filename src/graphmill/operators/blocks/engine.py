"""The engines for a graph in blocks. They differ from the CPU's in how they read arcs."""

from ..cpu.engine import CpuEngine
from . import sums, traversal


class BlockEngine(CpuEngine):
    """In memory, traversals keep to the rows, where they skip most arcs."""

    sum_neighbors = staticmethod(sums.sum_neighbors)


class StreamingEngine(BlockEngine):
    streams_arcs = True

    run_rounds = staticmethod(traversal.run_rounds)
