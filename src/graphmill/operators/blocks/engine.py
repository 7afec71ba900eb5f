"""The engine for a graph in blocks, in memory or on disk. It differs from the CPU's in how it reads arcs."""

from ..cpu.engine import CpuEngine
from . import sums, traversal


class BlockEngine(CpuEngine):
    streams_arcs = True

    run_rounds = staticmethod(traversal.run_rounds)
    sum_neighbors = staticmethod(sums.sum_neighbors)
