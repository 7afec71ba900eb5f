"""What each reordering costs, and what it does to a PageRank iteration."""

import numpy as np

import graphmill as gm

from . import graphs
from .timing import best_of, markdown_table, milliseconds, seconds_of

_ITERATIONS = 10


def _measure_step(graph, step, rounds):
    prepared = step(graph)
    assert np.allclose(*(gm.pagerank(one, iterations=3) for one in (graph, prepared)), rtol=1e-9, atol=0)

    def iteration(on):
        return seconds_of(lambda: gm.pagerank(on, iterations=_ITERATIONS)) / _ITERATIONS

    sides = {
        "plain": lambda: iteration(graph),
        "prepared": lambda: iteration(prepared),
        "cost": lambda: seconds_of(lambda: step(graph)),
    }
    return best_of(sides, rounds)


def measure(settings):
    steps = [step for step in gm.methods() if step.family == "reorder"]
    rows, notes = [], []
    for name in settings.graphs:
        graph = graphs.load(name, settings.data)
        results = {step.method: _measure_step(graph, step, settings.rounds) for step in steps}
        effects = {
            method: (times["plain"] / times["prepared"], times["cost"] / times["plain"])
            for method, times in results.items()
        }
        rows.append([name, *(f"{speedup:.2f}x for {cost:.1f}" for speedup, cost in effects.values())])
        if name == "kron:22":
            plain, prepared, cost = (
                milliseconds(results["dbg"][key]) for key in ("plain", "prepared", "cost")
            )
            notes.append(
                f"\nOn kron:22, `reorder:dbg` takes {cost} ms and brings an iteration from {plain} ms to "
                f"{prepared} ms (targets: at least 1.5x, for at most 6 iterations)."
            )
    return "\n".join([markdown_table(["graph", *(step.method for step in steps)], rows), *notes])
