"""BFS, PageRank and components beside GAP, NetworKit, SciPy and NetworkX.

Every side gets the same simple graph, with its transpose built beforehand, and its answers are checked
first. BFS is the mean over three seeded sources that each reach at least 1% of the graph. PageRank runs
until an iteration changes the ranks by less than 1e-6 in L1, and graphmill keeps nothing between its calls.
graphmill gives float64 and GAP float32. GAP lets the rank of sinks leak, so where there are many, its ranks
sum to less than 1 and it meets the tolerance sooner.

GAP is built by its own Makefile. It gets huge pages, as NumPy's arrays do, a core for each thread, and the
faster of its two PageRanks. NetworKit gets the faster of its two component methods. SciPy and NetworkX use
one thread, and NetworkX is left out above two million edges. graphmill and GAP alternate for three rounds
of three trials; the others follow, for one trial.
"""

import statistics
import sys
from operator import methodcaller

from . import graphs
from .peers import Gap, Graphmill, NetworKit, NetworkX, SciPy
from .timing import against_gap, best_of, geometric_mean, markdown_table, milliseconds

_SOURCES = 3
_SLOW_PEER_ROUNDS = 1
_PEERS = ["GAP", "NetworKit", "SciPy", "NetworkX"]


def _time_all(libraries, sources, rounds):
    def measure(method, *args):
        call = methodcaller(method, *args)
        return best_of({one.name: lambda one=one: call(one) for one in libraries}, rounds)

    searches = [measure("time_bfs", source) for source in sources]
    return {
        "BFS": {one.name: statistics.mean(times[one.name] for times in searches) for one in libraries},
        "PageRank": measure("time_ranks"),
        "components": measure("time_components"),
    }


def _measure_graph(name, settings):
    graph = graphs.load(name, settings.data)
    ours, sources = Graphmill(graph), graphs.pick_sources(graph, _SOURCES)
    answers = ours.verified_answers(sources[0])
    rivals = [Gap(graph, settings.gap, settings.scratch)] if settings.gap else []
    for rival in rivals:
        rival.check(sources[0], *answers)
    cells = _time_all([ours, *rivals], sources, settings.rounds)
    kinds = [NetworKit, SciPy]
    if graph.num_edges <= NetworkX.most_edges:
        kinds.append(NetworkX)
    for kind in kinds:
        peer = kind(graph)  # one at a time, since each holds its own copy of the graph
        peer.check(sources[0], *answers)
        for algorithm, times in _time_all([peer], sources, min(settings.rounds, _SLOW_PEER_ROUNDS)).items():
            cells[algorithm] |= times
        del peer
    print(name, cells, file=sys.stderr)
    return cells


def measure(settings):
    by_graph = {name: _measure_graph(name, settings) for name in settings.headline_graphs}
    cells = {
        f"{algorithm}, {name}": by_graph[name][algorithm]
        for algorithm in ("BFS", "PageRank", "components")
        for name in by_graph
    }
    rows = [
        [
            label,
            milliseconds(times["graphmill"]),
            *(milliseconds(times[peer]) if peer in times else "" for peer in _PEERS),
            f"{times['graphmill'] / times['GAP']:.2f}" if settings.gap else "",
        ]
        for label, times in cells.items()
    ]
    summary = []
    if settings.gap:
        summary.append(against_gap([times["graphmill"] / times["GAP"] for times in cells.values()]))
    for peer in _PEERS[1:]:
        if gains := [times[peer] / times["graphmill"] for times in cells.values() if peer in times]:
            target = " (target: at least 3)" if peer == "NetworKit" else ""
            summary.append(
                f"- Against {peer}: **{geometric_mean(gains):.1f}x** faster on the same mean{target}."
            )
    if gains := [
        times["NetworkX"] / times["graphmill"]
        for label, times in cells.items()
        if "BFS" in label and "NetworkX" in times
    ]:
        summary.append(
            f"- BFS is at least **{min(gains):.0f}x** faster than NetworkX's (target: at least 100)."
        )
    table = markdown_table(["ms", "graphmill", *_PEERS, "graphmill / GAP"], rows)
    return "\n".join([table, "", *summary])
