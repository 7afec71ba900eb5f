"""What a Python user sees: the documented BFS beside the built-in one, and the NetworkX backend.

The BFS is that of [Write your own algorithm](../own-algorithm.md), which has its indices checked. It runs
in the same direction mode as the built-in one.
"""

import runpy

import numpy as np

import graphmill as gm
from graphmill.runtime.extras import require
from tests.doc_examples import blocks

from . import graphs
from .timing import best_of, markdown_table, milliseconds, seconds_of


def _own_search(settings):
    script = settings.scratch / "own.py"
    (_, code), *_ = blocks("own-algorithm.md", "python")
    script.write_text(code)
    searches, rows = {"own": runpy.run_path(str(script))["bfs"], "built-in": gm.bfs}, []
    for name in settings.graphs:
        graph = graphs.load(name, settings.data)
        (source,), cells = graphs.pick_sources(graph, 1), []
        for direction in ("auto", "push"):
            calls = {
                side: lambda search=search, on=graph, at=source, way=direction: search(on, at, direction=way)
                for side, search in searches.items()
            }
            assert np.array_equal(*(call() for call in calls.values()))
            times = best_of(
                {side: lambda call=call: seconds_of(call) for side, call in calls.items()},
                3 * settings.rounds,
            )
            cells.append(f"{times['own'] / times['built-in']:.2f}")
        rows.append([name, *cells])
    return markdown_table(["own / built-in (target: at most 1.2)", "auto", "push"], rows)


def _backend(settings):
    nx = require("networkx", "bench")
    name = "facebook_combined.txt.gz" if settings.data else "kron:8"
    graph = gm.read(settings.data / "graphs" / name if settings.data else name, undirected=True).to_networkx()
    results = {}

    def side(backend):
        graph.__networkx_cache__.clear()  # so that each run converts
        return seconds_of(
            lambda: results.update({backend: nx.betweenness_centrality(graph, backend=backend)})
        )

    side("graphmill")
    ours, theirs = min(side("graphmill") for _ in range(settings.rounds)), side("networkx")
    assert np.allclose(*([scores[vertex] for vertex in graph] for scores in results.values()))
    return (
        f"`nx.betweenness_centrality` on {name.partition('.')[0]} takes {milliseconds(theirs)} ms in "
        f"NetworkX and {milliseconds(ours)} ms through the backend, conversion included: "
        f"**{theirs / ours:.0f}x** faster (target: at least 50)."
    )


def measure(settings):
    return f"{_own_search(settings)}\n\n{_backend(settings)}"
