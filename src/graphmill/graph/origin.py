"""What a graph remembers about how it was made, beside its edges and columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from .attachments import NO_ATTACHMENTS, Attachments
from .lineage import NO_LINEAGE, Lineage


@dataclass(frozen=True)
class Origin:
    """It passes on to every graph derived from this one. A store keeps `lineage` and `attachments`."""

    # The column or attribute that the weights came from, if they have a name.
    weight_name: str | None = None
    # The user said `with_weights(None)`, so no edge column is meant as the weights.
    declines_weights: bool = False
    # Edge columns whose values differed among merged edges, each with the error for whoever wants it.
    unmerged: Mapping[str, str] = field(default_factory=dict)
    # What `from_networkx` and `from_pyg` found beside edges and columns, for the way back.
    networkx: Any = None
    pyg: Any = None
    lineage: Lineage = NO_LINEAGE
    attachments: Attachments = NO_ATTACHMENTS


NO_ORIGIN = Origin()
