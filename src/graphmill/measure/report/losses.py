"""The section on what a lossy step loses, and on the time and memory that it saves."""

import math
from collections.abc import Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any

from ...wording import fine_duration, mebibytes
from . import charts
from .charts import Axis
from .choices import Choice
from .page import MISSING, Chart, Section, Table, cell, sentences

_MOST_POINTS = 9
_LEAST_CHANGE = 0.01  # that an axis of losses spans, so that noise and rounding do not look like a loss


def _label(choice: Choice) -> str:
    return f"{choice.label}, rejected" if choice.outcome == "rejected" else choice.label


def _accuracy_axis(choices: Sequence[Choice]) -> Axis:
    changes = [one.accuracy for one in choices if one.accuracy is not None]
    limits = 1.2 * min([-_LEAST_CHANGE, *changes]), 1.2 * max([_LEAST_CHANGE, *changes])

    def points(change: float) -> str:
        return f"{100 * change:+.3g}" if abs(change) > 1e-12 else "0"

    return Axis("change, in points", points, limits=limits)


def _error_axis(choices: Sequence[Choice]) -> Axis:
    worst = max([_LEAST_CHANGE, *(one.error for one in choices if one.error and math.isfinite(one.error))])
    return Axis("relative error, L2", charts.percent, limits=(-0.1 * worst, 1.1 * worst))


def _charts(choices: Sequence[Choice]) -> Iterator[Chart]:
    """The loss against time, and against memory."""
    if choices[0].accuracy is None:
        name, loss, y = "Output error", attrgetter("error"), _error_axis(choices)
    else:
        name, loss, y = "Accuracy", attrgetter("accuracy"), _accuracy_axis(choices)
    for against, cost, unit, x in [
        ("time", attrgetter("run"), 1, Axis("one run", charts.short_time)),
        ("memory", attrgetter("memory"), 2**20, Axis("MiB", charts.short_number)),
    ]:
        series = [
            (number, _label(one), cost(one) / unit, loss(one))
            for number, one in enumerate(choices, 1)
            if None not in (cost(one), loss(one))
        ]
        if series:
            yield charts.points(f"{name} against {against}", series, x, y)


def _table(choices: Sequence[Choice], plain_accuracy: float | None) -> Table:
    def accuracy(change: float) -> str:
        return f"{100 * change:+.1f} points" if plain_accuracy is None else f"{plain_accuracy + change:.1%}"

    def error(share: float) -> str:
        return "under 0.01%" if 0 < share < 1e-4 else f"{share:.2%}"

    columns = {
        "steps": [f"{number}. {_label(one)}" for number, one in enumerate(choices, 1)],
        "accuracy": [cell(one.accuracy, accuracy) for one in choices],
        "output error": [cell(one.error, error) for one in choices],
        "one run": [cell(one.run, fine_duration) for one in choices],
        "memory": [cell(one.memory, mebibytes) for one in choices],
    }
    columns = {head: cells for head, cells in columns.items() if set(cells) != {MISSING}}
    rows = list(zip(*columns.values(), strict=True))
    return Table("What is lost and saved", list(columns), rows, is_wide=True)


def lossy_steps(document: Mapping[str, Any], choices: Sequence[Choice]) -> Iterator[Section]:
    comparison = document.get("comparison", {})
    lossy = [one for one in choices[1:] if (one.accuracy, one.error) != (None, None)]
    if not lossy and comparison and choices[1].memory is not None:
        lossy = [choices[1]]
    if not lossy:
        return
    has_accuracy = any(one.accuracy is not None for one in lossy)
    has_error = any(one.error is not None for one in lossy)
    plain = choices[0]._replace(accuracy=0 if has_accuracy else None, error=0 if has_error else None)
    compared = [plain, *lossy]
    notes = []
    if has_error:
        notes.append(
            "Output error is the L2 norm of the change in the result, over that of the exact result."
        )
    if document.get("model", {}).get("weights") == "random":
        notes.append("The weights are random, so a trained model may lose more or less.")
    if "memory_basis" in comparison:
        notes.append(f"Memory: {comparison['memory_basis']}.")
    if len(compared) > _MOST_POINTS:
        notes.append(f"The charts show the first {_MOST_POINTS}.")
    table = _table(compared, document.get("tuning", comparison).get("baseline_accuracy"))
    yield Section("What a lossy step costs", sentences(*notes), [*_charts(compared[:_MOST_POINTS]), table])
