"""What `tune` returns."""

from dataclasses import asdict, dataclass, field
from typing import Any

from ...graph.graph import Graph

RECOMMENDED, MEASURED, REJECTED, SKIPPED, RULED_OUT = OUTCOMES = (
    *("recommended", "measured", "rejected", "skipped", "ruled out"),
)


@dataclass(frozen=True)
class Candidate:
    """A chain of steps that `tune` considered, and what became of it. What was not measured is None.

    Attributes:
        steps: Its STEP strings.
        outcome: `"recommended"`, `"measured"`, `"rejected"`, `"skipped"` or `"ruled out"`.
        reason: Why it had that outcome.
        prep_seconds: What its steps took.
        setup_seconds: What the first run took beyond the others.
        run_seconds: The time of one run.
        speedup: How many times faster that is than with no steps.
        total_seconds: The steps, the set-up and all the runs.
        break_even_runs: After how many runs it has paid. It is also None if it never does.
        accuracy_change: The change in accuracy, which is negative for a loss.
        output_error: The relative L2 error of the result.
        bytes: The size of the prepared graph, after a lossy step.
    """

    steps: list[str]
    outcome: str
    reason: str
    prep_seconds: float | None = None
    setup_seconds: float | None = None
    run_seconds: float | None = None
    speedup: float | None = None
    total_seconds: float | None = None
    break_even_runs: int | None = None
    accuracy_change: float | None = None
    output_error: float | None = None
    bytes: int | None = None


@dataclass(frozen=True)
class Tuning:
    """What `tune` found. Its `str` is the verdict.

    Attributes:
        recommendation: The STEP strings to apply. It is empty if nothing pays.
        graph: The graph after those steps.
        workload: The workload's name.
        runs: The number of runs that it was tuned for.
        verdict: The recommendation and its reason, in words.
        seconds: The tuner's own time, without `compile_seconds`.
        compile_seconds: The time spent compiling.
        budget: The seconds that it was allowed.
        baseline_seconds: The time of one run with no steps.
        baseline_setup_seconds: What the first such run took beyond the others.
        baseline_total_seconds: That set-up and all the runs.
        baseline_accuracy: The accuracy with no steps, if lossy steps were allowed and there is one.
        baseline_bytes: The size of the graph, if lossy steps were allowed.
        statistics: The graph's statistics that the estimates went by.
        candidates: Every chain that was considered, the best first.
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
        """The attributes as a dictionary for JSON, without `graph` and `recommendation`."""
        own = {key: value for key, value in vars(self).items() if key not in ("graph", "recommendation")}
        return own | {"candidates": [asdict(candidate) for candidate in self.candidates]}

    def __str__(self) -> str:
        return self.verdict

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """What a notebook shows."""
        printer.text(str(self))
