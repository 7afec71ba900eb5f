"""The ways to do a job that were weighed, from `--compare` or from `tune`, in one shape."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Choice(NamedTuple):
    """None is what was not measured. `accuracy` is a change from that of doing nothing."""

    label: str
    prep: float | None
    run: float | None
    break_even: int | None = None
    accuracy: float | None = None
    error: float | None = None
    memory: int | None = None
    outcome: str = ""
    reason: str = ""
    setup: float = 0  # what a first run does once, such as a transpose

    @property
    def is_timed(self) -> bool:
        return self.prep is not None and self.run is not None

    @property
    def is_contender(self) -> bool:
        """A rejected one may be the fastest, and must not look like a winner."""
        return self.is_timed and self.outcome != "rejected"

    def total(self, runs: Any) -> Any:
        return (self.prep or 0) + self.setup + runs * (self.run or 0)


def _compared(document: Mapping[str, Any]) -> list[Choice]:
    found = document["comparison"]
    return [
        Choice("without the steps", 0, found["baseline_seconds"], memory=found.get("baseline_bytes")),
        Choice(
            "with " + (" + ".join(document["steps"]) or "the stored steps"),
            prep=found["prep_seconds"],
            run=found["prepared_seconds"],
            break_even=found["break_even_runs"],
            accuracy=found.get("accuracy_change"),
            error=found.get("output_error"),
            memory=found.get("prepared_bytes"),
        ),
    ]


def _candidate(found: Mapping[str, Any]) -> Choice:
    return Choice(
        " + ".join(found["steps"]),
        prep=found.get("prep_seconds"),
        run=found.get("run_seconds"),
        break_even=found.get("break_even_runs"),
        accuracy=found.get("accuracy_change"),
        error=found.get("output_error"),
        memory=found.get("bytes"),
        outcome=found["outcome"],
        reason=found.get("reason") or "",
        setup=found.get("setup_seconds") or 0,
    )


def _tuned(tuning: Mapping[str, Any]) -> list[Choice]:
    others = [_candidate(one) for one in tuning["candidates"]]
    plain = Choice(
        "no pre-processing",
        prep=0,
        run=tuning["baseline_seconds"],
        memory=tuning.get("baseline_bytes"),
        outcome="measured" if any(one.outcome == "recommended" for one in others) else "recommended",
        setup=tuning.get("baseline_setup_seconds") or 0,
    )
    return [plain, *others]


def choices_in(document: Mapping[str, Any]) -> list[Choice]:
    """Doing nothing comes first, and then the best. Empty if nothing was weighed."""
    if "tuning" in document:
        return _tuned(document["tuning"])
    return _compared(document) if "comparison" in document else []
