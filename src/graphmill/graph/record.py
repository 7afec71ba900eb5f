"""What was done to a graph."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Record:
    """One entry of `Graph.history`.

    Attributes:
        step: What was done, such as `"read"` or `"reorder:dbg"`.
        parameters: Its settings.
        seconds: How long it took.
        counts: What it dropped, merged or added.
    """

    step: str
    parameters: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    counts: dict[str, int] = field(default_factory=dict)

    def as_dict(self) -> dict[str, Any]:
        """The record as a dictionary, for JSON."""
        return {
            "step": self.step,
            "parameters": self.parameters,
            "seconds": self.seconds,
            "counts": self.counts,
        }
