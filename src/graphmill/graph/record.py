"""What was done to a graph."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Record:
    """One entry of `Graph.history`: a step, its settings, its cost, and what it dropped or merged."""

    step: str
    parameters: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    counts: dict[str, int] = field(default_factory=dict)
