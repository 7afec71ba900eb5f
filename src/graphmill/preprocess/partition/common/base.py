"""What partitioners share: their parameters, and what they do as a step."""

import dataclasses
from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ....errors import InputError
from ....graph.columns import TRAIN_MASK
from ....graph.graph import Graph
from ....graph.grouping import Grouping
from ....graph.parts import Parts
from ....graph.streamed import require_whole
from ....runtime.arrays import Array
from ....runtime.checks import valid_seed, whole_number
from ....wording import by_interface
from ...checks import check_number
from ...step import Step
from ...traits import Role
from .groups import vertex_groups
from .replicas import choose_masters, replica_sets
from .source import UNPLACED, Column, Source

MOST_PARTS = 2**31 - 1
_WHOLE_FROM = {"passes": 1, "hops": 1, "threshold": 0, "align": 1}
_REAL_RANGES = {
    "imbalance": (1, 10**9),
    "gamma": (1, 10),
    "alpha": (0, 10**9),
    "balance_weight": (0, 10**9),
}


def check_parts(parts: int, vertices: int) -> None:
    if whole_number("parts", parts, 1, MOST_PARTS) > vertices:
        raise InputError(
            f"{vertices:,} vertices cannot be split into {parts:,} parts; ask for fewer parts"
            if vertices
            else "the graph has no vertices, so there is nothing to split"
        )


def _checked(name: str, value: object, default: object) -> object:
    if name == "seed":
        return valid_seed(value)
    if name == "parts":
        return whole_number(name, value, 1, MOST_PARTS)
    if name in _WHOLE_FROM:
        return whole_number(name, value, _WHOLE_FROM[name], 2**63 - 1)
    if name in _REAL_RANGES:
        return check_number(name, value, *_REAL_RANGES[name])
    if not isinstance(value, type(default)):
        raise InputError(
            f"{name} must be {'text' if isinstance(default, str) else 'true or false'}, not {value!r}"
        )
    return value


@dataclass(frozen=True, kw_only=True)
class Partitioning(Step):
    family = "partition"
    role = Role.PARTS
    moves_arcs = True
    streams: ClassVar[bool] = True  # whether it can leave the edges on disk
    reads_edges: ClassVar[bool] = True

    parts: int = 8

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            object.__setattr__(
                self, field.name, _checked(field.name, getattr(self, field.name), field.default)
            )

    @abstractmethod
    def owners(self, source: Source) -> Array:
        """The part that each vertex belongs to."""

    def transform(self, graph: Graph) -> tuple[Graph, dict[str, int]]:
        require_whole(graph)
        check_parts(self.parts, graph.num_vertices)
        by_part = Grouping(graph.to_internal(self.owners(Source(graph))), self.parts)
        topology = graph.topology.reordered(by_part.order())
        return graph.with_parts(topology=topology.with_layout(Parts({}, {"bounds": by_part.offsets}))), {}


@dataclass(frozen=True, kw_only=True)
class EdgeCut(Partitioning):
    """Assigns vertices."""

    @abstractmethod
    def place(self, source: Source, assignment: Array) -> None:
        """Give a part to each vertex that is UNPLACED, and move no other."""

    def owners(self, source: Source) -> Array:
        assignment = np.full(source.vertices, UNPLACED, np.int32)
        self.place(source, assignment)
        return assignment


@dataclass(frozen=True, kw_only=True)
class GroupedEdgeCut(EdgeCut):
    """One that can spread each vertex type, and the vertices marked in `train_column`, evenly."""

    balance_types: bool = False
    balance_train: bool = False
    train_column: str = TRAIN_MASK

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.train_column != TRAIN_MASK and not self.balance_train:
            cure = by_interface(python="balance_train=True", command_line="balance_train=true")
            raise InputError(f"train_column does nothing without {cure}; give both")

    def groups(self, source: Source) -> Array:
        return vertex_groups(
            source.graph, self.balance_types, self.train_column if self.balance_train else None
        )


@dataclass(frozen=True, kw_only=True)
class Overlapping(EdgeCut):
    """A part also holds whatever lies within some hops of its centres."""

    @abstractmethod
    def centres(self, graph: Graph) -> tuple[Array, int]:
        """Which vertices are centres, and the number of hops."""


@dataclass(frozen=True, kw_only=True)
class VertexCut(Partitioning):
    """Assigns edges. A vertex belongs to its master, one of the parts that have a copy of it."""

    seed: int = 0

    @abstractmethod
    def assign(self, source: Source) -> Column:
        """The part of each edge."""

    def extend(self, source: Source, kept: Array) -> Array:
        """`kept`, with a part for each edge that is UNPLACED."""
        return np.where(kept == UNPLACED, self.assign(source), kept)

    def fixed_masters(self, source: Source) -> Array:
        """UNPLACED where the method leaves the choice open."""
        return np.full(source.vertices, UNPLACED, np.int32)

    def owners(self, source: Source) -> Array:
        sets = replica_sets(source, self.assign(source), self.parts)
        return choose_masters(sets, self.fixed_masters(source), self.parts)
