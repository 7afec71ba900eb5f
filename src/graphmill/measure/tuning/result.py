"""What `tune` returns."""

from dataclasses import asdict, dataclass, field
from typing import Any

from ...graph.graph import Graph

RECOMMENDED, MEASURED, REJECTED, SKIPPED, RULED_OUT = OUTCOMES = (
    *("recommended", "measured", "rejected", "skipped", "ruled out"),
)


@dataclass(frozen=True)
class Candidate:
    """A chain of steps, and what became of it. What was not measured is None.

    `total_seconds` is `prep_seconds`, `setup_seconds` (what the first run takes beyond the others), and all
    the runs.
    """

    steps: list[str]
    outcome: str
    reason: str
    prep_seconds: float | None = None
    setup_seconds: float | None = None
    run_seconds: float | None = None
    speedup: float | None = None
    total_seconds: float | None = None
    break_even_runs: int | None = None  # None also if it never pays
    accuracy_change: float | None = None  # negative for a loss
    output_error: float | None = None
    bytes: int | None = None


@dataclass(frozen=True)
class Tuning:
    """`recommendation` is a list of STEP strings, empty if nothing pays; `graph` has been through them.

    `seconds` is the tuner's own time, without `compile_seconds`. `baseline_seconds` is one run with no steps.
    """

    recommendation: list[str]
    graph: Graph = field(repr=False, compare=False)
    workload: str
    runs: int
    verdict: str
    seconds: float
    compile_seconds: float
    budget: float
    baseline_seconds: float
    baseline_setup_seconds: float
    baseline_total_seconds: float
    baseline_accuracy: float | None
    baseline_bytes: int | None
    statistics: dict[str, float]
    candidates: list[Candidate] = field(repr=False)

    def as_dict(self) -> dict[str, Any]:
        own = {key: value for key, value in vars(self).items() if key not in ("graph", "recommendation")}
        return own | {"candidates": [asdict(candidate) for candidate in self.candidates]}

    def __str__(self) -> str:
        return self.verdict

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """What a notebook shows."""
        printer.text(str(self))
