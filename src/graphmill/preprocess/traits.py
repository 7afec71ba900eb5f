"""What a step declares about itself, so that the tuner can plan with it before trying it."""

from enum import Enum, auto
from typing import NamedTuple

# The phases in which a sampler does, on first use, the work that its step put off.
INDEXING, SET_UP = "index for sampling", "set up sampler"


class Role(Enum):
    """The part that a step can play in a chain."""

    LOCALITY = auto()  # an order that brings neighbours together
    DEGREE = auto()  # a stable order by degree
    OTHER_ORDER = auto()
    PARTS = auto()
    BLOCKS = auto()
    MERGED = auto()
    LOSSY = auto()
    UNKNOWN = auto()


class Cost(NamedTuple):
    """Nanoseconds for each of these, fitted on a two-core machine and right within a factor of `doubt`."""

    vertex: float
    arc: float
    pair: float = 0  # of vertices with a common neighbour
    feature: float = 0  # a value among the features
    fixed: float = 1e5
    doubt: float = 2.5
