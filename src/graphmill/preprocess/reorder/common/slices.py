"""Long sequential work, cut into slices so that Python can show progress and see Ctrl-C between them."""

from collections.abc import Callable
from typing import Any

from ....runtime.phases import progress

_WORK_PER_SLICE = 1 << 23


def in_slices(resume: Callable[[int, int, Any], int], total: int, state: Any, what: str) -> None:
    """`resume(done, budget, state)` goes on for about `budget` operations, and returns the new `done`."""
    done = 0
    while done < total:
        progress(f"{done / total:.0%} of {what}")
        done = resume(done, _WORK_PER_SLICE, state)
