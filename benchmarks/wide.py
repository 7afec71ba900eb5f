"""Calls and commands of all kinds, each beside the fastest other library that does the job.

Each library gets the graph in its own form beforehand, and has made the call once already, so whatever it
keeps between calls is there. Answers are compared. Short calls are timed in loops of at least 20 ms, and a
peer that is over five times slower than the best is timed once. Closeness, betweenness and whatever needs a
NetworkX graph are left out on large graphs. A `backend_` row is a NetworkX call with `backend="graphmill"`. A
`command_` row is a whole process that reads an edge list and writes a table.

`--wide-graphs` takes generators, or files in the data folder's `graphs`, and `--seed` chooses the generators'
edges, the sources and the subgraphs. So one set of inputs can serve for tuning, and another for reporting.

The targets are at most half the best peer's time as a geometric mean, at most its time for each call on
100,000 edges or more, and at most three times its time on 256 vertices.
"""

import logging
import math
import sys
from typing import NamedTuple

import numpy as np

from . import wide_interfaces  # noqa: F401 (its contests add themselves)
from .timing import best_of, geometric_mean, markdown_table, milliseconds, seconds_of
from .wide_calls import CONTESTS
from .wide_inputs import Input

_OURS, _SHORTEST_LOOP, _HOPELESS = "graphmill", 0.02, 5


class Outcome(NamedTuple):
    ratio: float
    call: str
    graph: str
    peer: str
    seconds: float


def _looped(call, once):
    count = math.ceil(_SHORTEST_LOOP / once)

    def loop():
        for _ in range(count):
            call()

    return lambda: seconds_of(loop) / count


def _outcome(name, given, rounds):
    make, _, tolerance = CONTESTS[name]
    sides = make(given)
    answers = {library: np.asarray(read(call()), np.float64) for library, (call, read) in sides.items()}
    for library, answer in answers.items():
        difference = np.abs(answer - answers[_OURS]).sum()
        assert difference <= tolerance * np.abs(answer).sum(), f"{name} on {given.name} differs in {library}"
    times = {library: seconds_of(call) for library, (call, _) in sides.items()}
    best = min(seconds for library, seconds in times.items() if library != _OURS)
    close = [library for library in sides if library == _OURS or times[library] < _HOPELESS * best]
    times = best_of({library: _looped(sides[library][0], times[library]) for library in close}, rounds)
    ours, peer = times.pop(_OURS), min(times, key=times.get)
    return Outcome(ours / times[peer], name, given.name, peer, ours)


def _cell(outcome):
    return f"{outcome.ratio:.2f} ({outcome.peer}; {milliseconds(outcome.seconds)} ms)" if outcome else ""


def measure(settings):
    logging.disable(logging.WARNING)
    found, sizes = {}, {}
    for graph in settings.wide_graphs:
        given = Input(graph, settings)
        vertices, edges = sizes[graph] = given.directed.size, len(given.directed.edges)
        for name, (_, most_work, _) in CONTESTS.items():
            if vertices * edges <= most_work and any(part in name for part in settings.jobs):
                found[name, graph] = _outcome(name, given, settings.rounds)
                print(name, graph, _cell(found[name, graph]), sep="; ", file=sys.stderr)
    logging.disable(logging.NOTSET)
    calls = dict.fromkeys(one.call for one in sorted(found.values(), reverse=True))
    rows = [[f"`{name}`", *(_cell(found.get((name, graph))) for graph in sizes)] for name in calls]
    means = [geometric_mean(one.ratio for one in found.values() if one.graph == graph) for graph in sizes]
    rows.append(["Geometric mean", *(f"{mean:.2f}" for mean in means)])
    header = [f"{graph}: {size:,} vertices, {edges:,} edges" for graph, (size, edges) in sizes.items()]
    large = [one.ratio for one in found.values() if sizes[one.graph][1] >= 100_000]
    tiny = [one.ratio for one in found.values() if sizes[one.graph][0] <= 256]
    return (
        "Each cell has graphmill's time over the best peer's, then that peer and graphmill's own time. "
        f"The worst calls come first.\n\n{markdown_table(['Call', *header], rows)}\n\n"
        f"- Over all cells: **{geometric_mean(one.ratio for one in found.values()):.2f}x** the best peer's "
        "time as a geometric mean.\n"
        f"- On 100,000 edges or more, **{sum(ratio > 1 for ratio in large)}** of {len(large)} are slower.\n"
        f"- On 256 vertices, **{sum(ratio > 3 for ratio in tiny)}** of {len(tiny)} take over three times "
        "as long."
    )
