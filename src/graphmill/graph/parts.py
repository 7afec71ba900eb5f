"""The layout that partitioning leaves: each part is a range of vertices, which one thread takes whole."""

from typing import TYPE_CHECKING

import numpy as np

from ..runtime.arrays import NO_INTEGERS, Array
from .layout import Layout, require, rises

if TYPE_CHECKING:
    from .topology import Topology


class Parts(Layout):
    """Part i has the internal positions from `bounds[i]` up to `bounds[i + 1]`. It may be empty."""

    kind, family = "parts", "partition"

    @property
    def bounds(self) -> Array:
        return self.arrays["bounds"]

    def validate(self, topology: "Topology") -> None:
        require(
            rises(self.vector("bounds", np.int64), topology.num_vertices), "its parts do not fit its vertices"
        )


def part_bounds(topology: "Topology") -> Array:
    """Empty if the graph has no parts."""
    parts = topology.layouts.get(Parts.kind)
    return parts.bounds if isinstance(parts, Parts) else NO_INTEGERS
