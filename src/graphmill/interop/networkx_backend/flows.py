"""The value of a maximum flow. The flow itself is not unique, so it is not offered."""

from typing import Any

import networkx as nx
import numpy as np

from ...analytics.edges.max_flow import max_flow
from .converted import Converted, RefusedError

# The value is unique, so it does not matter which of these is asked for.
_EXACT_METHODS = (
    None,
    nx.flow.boykov_kolmogorov,
    nx.flow.dinitz,
    nx.flow.edmonds_karp,
    nx.flow.preflow_push,
    nx.flow.shortest_augmenting_path,
)


def maximum_flow_value(
    flowG: Converted, _s: Any, _t: Any, capacity: Any = "capacity", flow_func: Any = None
) -> float:
    if flow_func not in _EXACT_METHODS:
        raise NotImplementedError("the flow function is not NetworkX's")
    source, sink = flowG.number(_s, nx.NetworkXError), flowG.number(_t, nx.NetworkXError, "Sink")
    if source == sink:
        raise nx.NetworkXError("The source is also the sink.")
    if flowG.is_multigraph():
        raise RefusedError
    capacities = flowG.weights(capacity, default=np.inf)
    values = np.maximum(capacities.values, 0)
    if (values != np.rint(values)).any():
        raise NotImplementedError("a capacity is not a whole number")
    # More than any finite cut can carry, so a flow this large has found a path without a limit.
    unlimited = values[values < np.inf].sum() + 1
    value = int(max_flow(flowG.build(np.minimum(values, unlimited)), source, sink).value)
    if value >= unlimited:
        raise nx.NetworkXUnbounded("A path has no limit on its capacity, so the flow is unbounded.")
    return value if capacities.integral or value == 0 else float(value)


minimum_cut_value = maximum_flow_value
