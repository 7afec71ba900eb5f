"""The ways to do a job that were weighed, from `--compare` or from `tune`, in one shape."""

from collections.abc import Mapping
from typing import Any, NamedTuple

NOTHING = "no pre-processing"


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
            *(found["prep_seconds"], found["prepared_seconds"], found["break_even_runs"]),
            *(found.get(key) for key in ("accuracy_change", "output_error", "prepared_bytes")),
        ),
    ]


def _tuned(tuning: Mapping[str, Any]) -> list[Choice]:
    keys = "prep_seconds", "run_seconds", "break_even_runs", "accuracy_change", "output_error", "bytes"
    plain = Choice(
        NOTHING,
        0,
        tuning["baseline_seconds"],
        memory=tuning.get("baseline_bytes"),
        outcome="measured"
        if any(one["outcome"] == "recommended" for one in tuning["candidates"])
        else "recommended",
        setup=tuning.get("baseline_setup_seconds") or 0,
    )
    others = [
        Choice(" + ".join(one["steps"]), *map(one.get, keys))._replace(
            outcome=one["outcome"], reason=one.get("reason") or "", setup=one.get("setup_seconds") or 0
        )
        for one in tuning["candidates"]
    ]
    return [plain, *others]


def choices_in(document: Mapping[str, Any]) -> list[Choice]:
    """Doing nothing comes first, and then the best. Empty if nothing was weighed."""
    if "tuning" in document:
        return _tuned(document["tuning"])
    return _compared(document) if "comparison" in document else []
