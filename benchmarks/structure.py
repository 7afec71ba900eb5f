"""Cores, colouring, spanning forest and communities beside NetworKit and igraph.

The graphs are smaller than those of the other suites, because igraph's community methods need many minutes
on the larger ones. They are taken as undirected. igraph uses one thread. A peer that is over three times
slower is timed once. The targets are a ratio of at most 1, and Louvain's modularity within 1% of the
peers'.
"""

import sys

import numpy as np

import graphmill as gm
from graphmill.runtime.extras import require

from . import graphs
from .peers import NetworKit
from .timing import best_of, markdown_table, milliseconds, seconds_of


def _contests(graph):
    """For each algorithm: what to compare of a result, and each library's run and how to read its result."""
    weighted, other = graphs.with_weights(graph), NetworKit(graph)
    nk, plain, heavy = other.nk, other.graph, NetworKit(weighted).graph
    ig = require("igraph", "bench").Graph(graph.num_vertices, np.stack(graph.edges(), axis=1))
    weights = weighted.weights.tolist()

    def labels(run):
        return gm.modularity(graph, run.getPartition().getVector())

    def members(run):
        return gm.modularity(graph, run.membership)

    def ours(name, on, read):
        run = getattr(gm, name)
        gm.verify(name, on, run(on))
        return lambda: run(on), read

    return {
        "core numbers (sum)": {
            "graphmill": ours("core_numbers", graph, np.sum),
            "NetworKit": (
                lambda: nk.centrality.CoreDecomposition(plain).run(),
                lambda run: sum(run.scores()),
            ),
            "igraph": (ig.coreness, sum),
        },
        "colouring (colours)": {
            "graphmill": ours("coloring", graph, lambda colors: colors.max() + 1),
            "igraph": (ig.vertex_coloring_greedy, lambda colors: max(colors) + 1),
        },
        "spanning forest (weight)": {
            "graphmill": ours("spanning_forest", weighted, lambda chosen: weighted.weights[chosen].sum()),
            "NetworKit": (lambda: nk.graph.KruskalMSF(heavy).run(), lambda run: run.getTotalWeight()),
            "igraph": (
                lambda: ig.spanning_tree(weights, return_tree=False),
                lambda at: weighted.weights[at].sum(),
            ),
        },
        "label propagation (modularity)": {
            "graphmill": ours("label_propagation", graph, lambda found: gm.modularity(graph, found)),
            "NetworKit": (lambda: nk.community.PLP(plain).run(), labels),
            "igraph": (ig.community_label_propagation, members),
        },
        "Louvain (modularity)": {
            "graphmill": ours("louvain", graph, lambda found: gm.modularity(graph, found)),
            "NetworKit": (lambda: nk.community.PLM(plain).run(), labels),
            "igraph": (ig.community_multilevel, members),
        },
    }


def _row(label, contest, rounds):
    results = {}

    def side(name):
        return lambda: seconds_of(lambda: results.update({name: contest[name][0]()}))

    times = best_of({name: side(name) for name in contest}, 1)
    close = {name: side(name) for name in contest if times[name] < 3 * times["graphmill"]}
    times |= {name: min(times[name], seconds) for name, seconds in best_of(close, rounds - 1).items()}
    values = {name: float(contest[name][1](result)) for name, result in results.items()}
    assert ("(sum)" not in label and "(weight)" not in label) or len(set(values.values())) == 1, values
    cells = [
        f"{milliseconds(times[name])} ({values[name]:{'.4f' if 'modul' in label else ',.0f'}})"
        if name in times
        else ""
        for name in ("graphmill", "NetworKit", "igraph")
    ]
    ratio = times.pop("graphmill") / min(times.values())
    print(label, cells, file=sys.stderr)
    return [label, *cells, f"{ratio:.2f}"]


def measure(settings):
    rows = []
    for name in settings.small_graphs:
        graph = graphs.undirected(graphs.load(name, settings.data))
        rows += [
            _row(f"{label}, {name}", contest, settings.rounds) for label, contest in _contests(graph).items()
        ]
    return markdown_table(
        ["ms (result)", "graphmill", "NetworKit", "igraph", "graphmill / the faster"], sorted(rows)
    )
