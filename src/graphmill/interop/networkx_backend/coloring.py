"""Greedy colouring."""

from typing import Any

import networkx as nx
import numpy as np

from ...analytics.structure.coloring import coloring
from .converted import Converted


def greedy_color(G: Converted, strategy: Any = "largest_first", interchange: bool = False) -> dict[Any, int]:
    if interchange or strategy not in ("largest_first", nx.coloring.strategy_largest_first):
        raise NotImplementedError("only largest_first without interchange is offered")
    if G.is_directed() or G.is_multigraph() or len(G.loops):
        raise NotImplementedError("direction, parallel edges and loops change NetworkX's order of nodes")
    order = np.argsort(-G.arcs.degrees(), kind="stable")
    return G.keyed(coloring(G.graph)[order].tolist(), order)
