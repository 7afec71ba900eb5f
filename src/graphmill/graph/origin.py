"""What a graph remembers about how it was made, beside its edges and columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Origin:
    """It passes on to every graph derived from this one. A store does not keep it."""

    # The user said `with_weights(None)`, so no edge column is meant as the weights.
    declines_weights: bool = False
    # Edge columns whose values differed among merged edges, each with the error for whoever wants it.
    unmerged: Mapping[str, str] = field(default_factory=dict)


NO_ORIGIN = Origin()
