"""Sections on whether pre-processing pays: total time against runs, and the candidates that were tried."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ...wording import counted, fine_duration
from . import charts
from .charts import Axis, Line
from .choices import Choice
from .page import MISSING, Chart, Section, Table, facts

_MOST_LINES, _MOST_BARS = 3, 6
_RUNS_IF_NEVER = 100


def _contenders(choices: Sequence[Choice]) -> list[Choice]:
    return [one for one in choices if one.is_contender]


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

    last = max(1.25 * (planned or 0), 5)
    if paying:
        last = max(last, 2.5 * paying[0])
    elif not planned:
        last = _RUNS_IF_NEVER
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
    return Table(title, heads, rows, text_columns=2, marked=best)


def _tuning_items(tuning: Mapping[str, Any], choices: Sequence[Choice]) -> Iterator[Chart | Table]:
    runs, leading = tuning["runs"], _contenders(choices)[:_MOST_BARS]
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
    leading = _contenders(choices)[:_MOST_BARS]
    timed = [one for one in choices if one.is_timed and one not in leading]
    reasons: dict[tuple[str, str], list[str]] = {}
    for one in choices[1:]:
        if not one.is_contender:
            reasons.setdefault((one.outcome, one.reason or MISSING), []).append(one.label)
    rows = [("; ".join(labels), *why) for why, labels in reasons.items()]
    items = [
        _timings("Also measured", timed, document["tuning"]["runs"]),
        Table("Set aside", ("steps", "outcome", "reason"), rows, text_columns=3, is_wide=True),
    ]
    if timed or rows:
        yield Section("The other candidates", "", items)


def _comparison_items(found: Mapping[str, Any], choices: Sequence[Choice]) -> Iterator[Chart | Table]:
    bars = [(one.label, {"one run": one.run or 0, "pre-processing": one.prep or 0}) for one in choices]
    yield charts.stacked_bars("The first run", bars, Axis("", charts.short_time))
    speedup = f"{found['speedup']:.2f}x"
    low, high = found["speedup_interval"]
    pairs, break_even = found["pairs"], found["break_even_runs"]
    rows = {
        "one run without": fine_duration(found["baseline_seconds"]),
        "one run with": fine_duration(found["prepared_seconds"]),
        "pre-processing": fine_duration(found["prep_seconds"]),
        "speed-up": f"{speedup} ({low:.2f} to {high:.2f})" if pairs > 1 else speedup,
        "pays after": counted(break_even, "run") if break_even else "never",
    }
    yield facts(f"Medians of {pairs} pairs of runs" if pairs > 1 else "One run each", rows)


def break_even(document: Mapping[str, Any], choices: Sequence[Choice]) -> Iterator[Section]:
    if not choices:
        return
    tuning, drawn = document.get("tuning"), _contenders(choices)[: _MOST_LINES + 1]
    has_curves = len(drawn) > 1 and bool(choices[0].run)
    items = [
        *(_curves(drawn, tuning and tuning["runs"]) if has_curves else ()),
        *(_tuning_items(tuning, choices) if tuning else _comparison_items(document["comparison"], choices)),
    ]
    note = (
        "Total time is the pre-processing, once, plus the runs, each taken to last as long as those measured."
    )
    if tuning:
        note += " Set-up is what only the first run does, such as a transpose."
    if has_curves and any(_crossing(drawn[0], one) for one in drawn[1:]):
        note += " A circle marks a break-even point."
    if any(not one.break_even and (one.run or 0) < (choices[0].run or 0) for one in drawn):
        note += " A gain within the noise is drawn as measured, but has no break-even point."
    yield Section("Does it pay?", note, items)
