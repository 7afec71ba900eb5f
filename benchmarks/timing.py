"""Timing on a machine that others share."""

import math
import time
from collections import defaultdict


def seconds_of(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best_of(sides, rounds):
    """Each side's least time, with the sides taking turns. A side is a function that returns seconds.

    Neighbours on a shared machine only ever add time, so the least is the steadiest estimate.
    """
    times = defaultdict(list)
    for turn in range(rounds):
        for name in list(sides)[:: -1 if turn % 2 else 1]:
            times[name].append(sides[name]())
    return {name: min(values) for name, values in times.items()}


def geometric_mean(values):
    values = list(values)
    return math.exp(sum(map(math.log, values)) / len(values))


def milliseconds(seconds):
    value = seconds * 1e3
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def markdown_table(header, rows):
    lines = [header, ["---"] + ["---:"] * (len(header) - 1), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def against_gap(ratios):
    return (
        f"- Against GAP: **{geometric_mean(ratios):.2f}x** its time as a geometric mean (target: at most "
        f"0.5), and {max(ratios):.2f}x in the worst cell (target: at most 1.0)."
    )
