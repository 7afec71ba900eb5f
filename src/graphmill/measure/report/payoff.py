"""Sections on whether pre-processing pays: total time against runs, and what a lossy step loses."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...wording import counted, fine_duration, mebibytes
from . import charts
from .charts import Axis, Line
from .choices import Choice
from .page import MISSING, Chart, Section, Table, facts

_MOST_LINES, _MOST_BARS, _MOST_POINTS = 3, 6, 9
_RUNS_IF_NEVER = 100
_LEAST_CHANGE = 0.01  # that an axis of losses spans, so that noise and rounding do not look like a loss


def _shown(figure: Any, write: Callable[[Any], str]) -> str:
    return MISSING if figure is None else write(figure)


def _crossing(plain: Choice, choice: Choice) -> float | None:
    """Only where the measurement says that it pays: lines also cross by noise."""
    saved = (plain.run or 0) - (choice.run or 0)
    extra = choice.total(0) - plain.total(0)
    return extra / saved if choice.break_even is not None and saved > 0 and extra > 0 else None


def _curves(choices: Sequence[Choice], planned: int | None) -> Iterator[Chart]:
    plain, *others = choices
    crossings = [None, *(_crossing(plain, one) for one in others)]
    paying = [one for one in crossings if one is not None]
    labels = [
        one.label + (f", pays after {counted(one.break_even, 'run')}" if one.break_even else "")
        for one in choices
    ]
    rule = (planned, counted(planned, "run")) if planned else None

    def drawn(runs: Any, height: Callable[[Choice, Any], Any]) -> list[Line]:
        return [
            Line(label, runs, height(one, runs), (at, height(one, at)) if at else None, one is plain)
            for label, one, at in zip(labels, choices, crossings, strict=True)
        ]

    last = max(1.25 * (planned or 0), 2.5 * paying[0] if paying else 0 if planned else _RUNS_IF_NEVER, 5)
    x = Axis("runs", charts.short_number, limits=(0, last), is_whole=True)
    tallest = min(max(one.total(last) for one in choices), 2 * max(one.total(last) for one in choices[:2]))
    y = Axis("total time", charts.short_time, limits=(0, 1.05 * tallest))
    yield charts.lines(
        "Total time against number of runs", drawn(np.array([0, last]), Choice.total), x, y, rule
    )

    last = max(10 * max(paying, default=0), 10 * (planned or 0), 10 * _RUNS_IF_NEVER)
    series = drawn(np.geomspace(1, last, 120), lambda one, runs: one.total(runs) / plain.total(runs))
    x = Axis("runs", charts.short_number, is_log=True, limits=(1, last))
    highest = max(2.0, 1.3 * min(line.y[-1] for line in series[1:]))
    y = Axis("of the time for doing nothing", charts.percent, limits=(0, highest))
    yield charts.lines("The same, relative to doing nothing", series, x, y, rule)


def _pays_after(choice: Choice) -> str:
    if not (choice.prep and choice.is_contender):
        return MISSING
    return counted(choice.break_even, "run") if choice.break_even else "never"


def _timings(title: str, choices: Sequence[Choice], runs: int) -> Table:
    rows = [
        (
            *(one.label, one.reason if one.outcome == "measured" and one.reason else one.outcome),
            *(fine_duration(seconds) if seconds else MISSING for seconds in (one.prep, one.setup, one.run)),
            fine_duration(one.total(runs)),
            _pays_after(one),
        )
        for one in choices
    ]
    heads = "steps", "outcome", "pre-processing", "set-up", "one run", "total", "pays after"
    best = next((place for place, one in enumerate(choices) if one.outcome == "recommended"), None)
    return Table(title, heads, rows, "<<>>>>>", best)


def _tuning_items(tuning: Mapping[str, Any], choices: Sequence[Choice]) -> Iterator[Chart | Table]:
    runs, leading = tuning["runs"], [one for one in choices if one.is_contender][:_MOST_BARS]
    if leading:
        bars = [
            (one.label, {"runs": runs * (one.run or 0), "pre-processing": one.prep or 0, "set-up": one.setup})
            for one in leading
        ]
        yield charts.stacked_bars(f"Total for {counted(runs, 'run')}", bars, Axis("", charts.short_time))
    times = {
        "one run without": choices[0].run,
        "time spent tuning": tuning["seconds"],
        "budget": tuning.get("budget"),
    }
    job = {"workload": tuning["workload"], "runs": runs} | {
        key: fine_duration(one) for key, one in times.items() if one
    }
    counts = Counter(one.outcome for one in choices[1:])
    yield facts("The job", job | {"candidates": [f"{count} {outcome}" for outcome, count in counts.items()]})
    yield _timings(f"The best for {counted(runs, 'run')}", leading, runs)


def other_candidates(document: Mapping[str, Any], choices: Sequence[Choice]) -> Iterator[Section]:
    if "tuning" not in document or len(choices) < 2:
        return
    leading = [one for one in choices if one.is_contender][:_MOST_BARS]
    timed = [one for one in choices if one.is_timed and one not in leading]
    reasons: dict[tuple[str, str], list[str]] = {}
    for one in choices[1:]:
        if not one.is_contender:
            reasons.setdefault((one.outcome, one.reason or MISSING), []).append(one.label)
    rows = [("; ".join(labels), *why) for why, labels in reasons.items()]
    items = [
        _timings("Also measured", timed, document["tuning"]["runs"]),
        Table("Set aside", ("steps", "outcome", "reason"), rows, "<<<", is_wide=True),
    ]
    if timed or rows:
        yield Section("The other candidates", "", items)


def _comparison_items(found: Mapping[str, Any], choices: Sequence[Choice]) -> Iterator[Chart | Table]:
    bars = [(one.label, {"one run": one.run or 0, "pre-processing": one.prep or 0}) for one in choices]
    yield charts.stacked_bars("The first run", bars, Axis("", charts.short_time))
    low, high = found["speedup_interval"]
    pairs, break_even = found["pairs"], found["break_even_runs"]
    rows = {
        "one run without": fine_duration(found["baseline_seconds"]),
        "one run with": fine_duration(found["prepared_seconds"]),
        "pre-processing": fine_duration(found["prep_seconds"]),
        "speed-up": f"{found['speedup']:.2f}x" + f" ({low:.2f} to {high:.2f})" * (pairs > 1),
        "pays after": counted(break_even, "run") if break_even else "never",
    }
    yield facts(f"Medians of {pairs} pairs of runs" if pairs > 1 else "One run each", rows)


def break_even(document: Mapping[str, Any], choices: Sequence[Choice]) -> Iterator[Section]:
    if not choices:
        return
    tuning, timed = document.get("tuning"), [one for one in choices if one.is_contender]
    has_curves = len(timed) > 1 and bool(choices[0].run)
    items = [
        *(_curves(timed[: _MOST_LINES + 1], tuning and tuning["runs"]) if has_curves else ()),
        *(_tuning_items(tuning, choices) if tuning else _comparison_items(document["comparison"], choices)),
    ]
    note = (
        "Total time is the pre-processing, once, plus the runs, each taken to last as long as those measured."
    )
    if tuning:
        note += " Set-up is what only the first run does, such as a transpose."
    if has_curves and any(_crossing(timed[0], one) for one in timed[1 : _MOST_LINES + 1]):
        note += " A circle marks a break-even point."
    if any(not one.break_even and (one.run or 0) < (choices[0].run or 0) for one in timed[: _MOST_LINES + 1]):
        note += " A gain within the noise is drawn as measured, but has no break-even point."
    yield Section("Does it pay?", note, items)


def _error(error: float) -> str:
    return "under 0.01%" if 0 < error < 1e-4 else f"{error:.2%}"


def losses(document: Mapping[str, Any], choices: Sequence[Choice]) -> Iterator[Section]:
    lossy = [one for one in choices[1:] if (one.accuracy, one.error) != (None, None)]
    if not lossy and "comparison" in document and choices[1].memory is not None:
        lossy = [choices[1]]
    if not lossy:
        return
    has_accuracy, has_error = (
        any(getattr(one, key) is not None for one in lossy) for key in ("accuracy", "error")
    )
    compared = [
        choices[0]._replace(accuracy=0 if has_accuracy else None, error=0 if has_error else None),
        *lossy,
    ]
    labels = [one.label + ", rejected" * (one.outcome == "rejected") for one in compared]
    name, key = ("Accuracy", "accuracy") if has_accuracy else ("Output error", "error")
    changes = [one.accuracy for one in compared[:_MOST_POINTS] if one.accuracy is not None]
    span = 1.2 * min([-_LEAST_CHANGE, *changes]), 1.2 * max([_LEAST_CHANGE, *changes])
    errors = [one.error for one in compared[:_MOST_POINTS] if one.error and math.isfinite(one.error)]
    worst = max([_LEAST_CHANGE, *errors])
    y = (
        Axis(
            "change, in points",
            lambda change: f"{100 * change:+.3g}" if abs(change) > 1e-12 else "0",
            limits=span,
        )
        if has_accuracy
        else Axis("relative error, L2", charts.percent, limits=(-0.1 * worst, 1.1 * worst))
    )
    across = {
        "time": ("run", Axis("one run", charts.short_time), 1),
        "memory": ("memory", Axis("MiB", charts.short_number), 2**20),
    }
    items: list[Chart | Table] = []
    for against, (field, x, unit) in across.items():
        series = [
            (number, labels[number - 1], getattr(one, field) / unit, getattr(one, key))
            for number, one in enumerate(compared[:_MOST_POINTS], 1)
            if None not in (getattr(one, field), getattr(one, key))
        ]
        items += [charts.points(f"{name} against {against}", series, x, y)] if series else []
    found = document.get("comparison", {})
    before = document.get("tuning", found).get("baseline_accuracy")

    def accuracy(change: float) -> str:
        return f"{100 * change:+.1f} points" if before is None else f"{before + change:.1%}"

    columns = {
        "steps": [f"{number}. {label}" for number, label in enumerate(labels, 1)],
        "accuracy": [_shown(one.accuracy, accuracy) for one in compared],
        "output error": [_shown(one.error, _error) for one in compared],
        "one run": [_shown(one.run, fine_duration) for one in compared],
        "memory": [_shown(one.memory, mebibytes) for one in compared],
    }
    columns = {head: cells for head, cells in columns.items() if set(cells) != {MISSING}}
    rows, align = list(zip(*columns.values(), strict=True)), "<" + ">" * (len(columns) - 1)
    items.append(Table("What is lost and saved", list(columns), rows, align, is_wide=True))
    note = (
        "Output error is the L2 norm of the change in the result, over that of the exact result." * has_error
    )
    if document.get("model", {}).get("weights") == "random":
        note += " The weights are random, so a trained model may lose more or less."
    note += f" Memory: {found['memory_basis']}." if "memory_basis" in found else ""
    note += f" The charts show the first {_MOST_POINTS}." * (len(compared) > _MOST_POINTS)
    yield Section("What a lossy step costs", note.strip(), items)
