"""PowerGraph's greedy vertex cut, also called oblivious.

Result: few copies, in parts of at most `imbalance` times the mean. Method: put each edge in the part with
room that has the greatest (ends that it holds already) + (largest load - its load) / (1 + largest -
smallest). Ties go to the lighter part, where PowerGraph draws lots. O(mk).

Paper: Gonzalez, Low, Gu, Bickson and Guestrin, "PowerGraph: Distributed Graph-Parallel Computation on Natural
Graphs", OSDI 2012.
"""

from dataclasses import dataclass

from .common.edge_stream import EdgeStream


@dataclass(frozen=True, kw_only=True)
class Greedy(EdgeStream):
    """PowerGraph's: streams edges to parts that hold their ends.

    With `shuffle` the edges stream in 256 random rounds, and otherwise in the order of `edges()`.
    """

    method, favours_low_degrees = "greedy", False
