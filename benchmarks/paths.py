"""Shortest paths, betweenness and triangles beside GAP.

Both sides get the same whole weights from 1 to 255, and the same two sources; times are for one source. GAP
gets the best of several deltas for each graph, and graphmill its default.

In betweenness GAP shares each source among its threads, while graphmill gives each thread a source, so one
source alone would take graphmill about twice as long.

Triangles include each side's renumbering. graphmill counts them for each vertex and GAP in total, in one
trial on the generated graphs. graphmill's check that a graph is simple is done once and kept, and is not
timed.
"""

import re
import sys

import numpy as np

import graphmill as gm

from . import graphs
from .peers import Gap
from .timing import against_gap, best_of, markdown_table, milliseconds, seconds_of

_SOURCES = 2
_DELTAS = (1, 2, 8, 32, 128, 512, 2048)


def _sssp(graph, sources, settings):
    graph = graphs.with_weights(graph)
    distances = gm.sssp(graph, sources[0])
    gm.verify("sssp", graph, distances, source=sources[0])
    sides = {"graphmill": lambda: sum(seconds_of(lambda s=s: gm.sssp(graph, s)) for s in sources)}
    if settings.gap:
        gap = Gap(graph, settings.gap, settings.scratch)
        deltas = _DELTAS[:4] if graph.num_arcs > 8 * graph.num_vertices else _DELTAS[2:]
        delta = min(deltas, key=lambda delta: gap.time("sssp", "-r", sources[0], "-d", delta, "-a", trials=1))
        assert f"reaches {np.isfinite(distances).sum()} nodes" in gap.output
        sides["GAP"] = lambda: sum(
            gap.time("sssp", "-r", source, "-d", delta, trials=1) for source in sources
        )
    return {name: seconds / len(sources) for name, seconds in best_of(sides, settings.rounds).items()}


def _betweenness(graph, sources, settings):
    scores = gm.betweenness(graph, sources=sources[:1])
    if graph.num_arcs < 10**7:
        gm.verify("betweenness", graph, scores, sources=sources[:1])
    sides = {"graphmill": lambda: seconds_of(lambda: gm.betweenness(graph, sources=sources))}
    if settings.gap:
        gap = Gap(graph, settings.gap, settings.scratch)
        # It prints its top scores, scaled so that the source's own, which counts all it reaches, is 1.
        reached = np.count_nonzero(gm.bfs(graph, sources[0]) > 0) / (1 if graph.directed else 2)
        for vertex, score in re.findall(
            r"^(\d+):(\S+)$", gap.run("bc", "-r", sources[0], "-n", 1, "-a"), re.M
        ):
            assert int(vertex) == sources[0] or np.isclose(
                scores[int(vertex)] / reached, float(score), rtol=1e-2
            )
        sides["GAP"] = lambda: sum(gap.time("bc", "-r", source, trials=1) for source in sources)
    return {name: seconds / len(sources) for name, seconds in best_of(sides, settings.rounds).items()}


def _triangles(graph, _sources, settings):
    graph = (
        gm.Graph.from_scipy(graphs.undirected(graph).to_scipy().sorted_indices().astype(bool), False)
        if graph.directed
        else graph
    )
    gm.triangles(gm.grid(200))
    gm.core_numbers(graph)  # finds that the graph is simple, which GAP is told
    counts = []
    sides = {"graphmill": lambda: seconds_of(lambda: counts.append(gm.triangles(graph).sum() // 3))}
    if settings.gap:
        gap = Gap(graph, settings.gap, settings.scratch)
        sides["GAP"] = lambda: gap.time("tc", "-a", trials=1)
    times = best_of(sides, settings.rounds if graph.num_arcs < 10**7 else 1)
    assert not settings.gap or f"\n{counts[0]} triangles" in gap.output
    return times


def measure(settings):
    rows, ratios = [], []
    for label, measure_one in [("SSSP", _sssp), ("betweenness", _betweenness), ("triangles", _triangles)]:
        for name in settings.headline_graphs:
            graph = graphs.load(name, settings.data)
            times = measure_one(graph, graphs.pick_sources(graph, _SOURCES), settings)
            rows.append([f"{label}, {name}", *map(milliseconds, times.values())])
            if settings.gap:
                ratios.append(times["graphmill"] / times["GAP"])
                rows[-1].append(f"{ratios[-1]:.2f}")
            print(rows[-1], file=sys.stderr)
    header = ["ms", "graphmill", "GAP", "graphmill / GAP"] if settings.gap else ["ms", "graphmill"]
    return markdown_table(header, rows) + (f"\n\n{against_gap(ratios)}" if ratios else "")
