"""High degrees replicated first.

Result: few copies, mostly of hubs, in parts of at most `imbalance` times the mean. Method: as `greedy`, but
an end that a part holds scores 2 less its share of the two ends' degrees so far, and the term for the load
is multiplied by `balance_weight`, the paper's lambda. O(mk).

Paper: Petroni, Querzoni, Daudjee, Kamali and Iacoboni, "HDRF: Stream-Based Partitioning for Power-Law
Graphs", CIKM 2015.
"""

from dataclasses import dataclass

from .common.edge_stream import EdgeStream


@dataclass(frozen=True, kw_only=True)
class Hdrf(EdgeStream):
    """Streams edges, and copies the end of higher degree first.

    A greater `balance_weight` gives more even parts and more copies. With `shuffle` the edges stream in 256
    random rounds, and otherwise in the order of `edges()`.
    """

    method, favours_low_degrees = "hdrf", True
    balance_weight: float = 1.0
