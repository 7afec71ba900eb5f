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
    # The files that a read opened, so that no output replaces them. A store does not keep this.
    files: tuple[str, ...] = field(default=(), compare=False, repr=False)

    def as_dict(self) -> dict[str, Any]:
        return {
            "step": self.step,
            "parameters": self.parameters,
            "seconds": self.seconds,
            "counts": self.counts,
        }
