"""What each reordering costs, the locality it gives, and what it does to PageRank and BFS.

In the first table, each cell is the speed-up of a PageRank iteration, and the reordering's cost in
iterations on the graph as it was given.
"""

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

import graphmill as gm

from . import graphs
from .timing import best_of, markdown_table, milliseconds, seconds_of

_ITERATIONS = 10
_LIGHT_METHODS = ("dbg", "degree", "hubcluster", "hubsort", "random")
_MESHES_AND_ROADS = ["mdual.graph.gz", "4elt.graph.gz", "NY.gr.xz", "FLA.gr.xz"]
_SOCIAL = ["facebook_combined.txt.gz", "soc-Epinions1.txt.gz", "email-Enron.txt.gz", "ca-AstroPh.txt.gz"]
_PUBLISHED_SCORE = 231_710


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


def _light_methods(settings):
    steps = [gm.step(f"reorder:{method}") for method in _LIGHT_METHODS]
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


def _locality(graph):
    return gm.describe(graph)["locality"]


def _cost(step, graph):
    """The step's result and its seconds, without compilation. Slow steps run only once."""
    prepared = step(graph)
    seconds = [prepared.history[-1].seconds]
    if seconds[0] < 1:
        seconds += [step(graph).history[-1].seconds for _ in range(2)]
    return prepared, min(seconds)


def _speedup(workload, plain, prepared, rounds):
    assert np.allclose(workload(plain), workload(prepared), rtol=1e-9, atol=0)
    sides = {on: lambda on=on: seconds_of(lambda: workload(on)) for on in (plain, prepared)}
    times = best_of(sides, rounds)
    return f"{times[plain] / times[prepared]:.2f}x"


def _locality_cells(graph):
    facts = _locality(graph)
    about = "~" * facts["estimated"]
    sampled = f"{about}{facts['mean_log_gap']:.1f}", f"{about}{facts['gorder_score']:,}"
    return [f"{facts['bandwidth']:,}", *sampled, f"{facts['hub_packing']:.1f}"]


def _every_method(name, graph, rounds):
    sources = graphs.pick_sources(graph, 3)
    workloads = [
        lambda on: gm.pagerank(on, iterations=_ITERATIONS),
        lambda on: [gm.bfs(on, source) for source in sources],
    ]
    rows = [["as given", "", *_locality_cells(graph), "", ""]]
    for step in (step for step in gm.methods() if step.family == "reorder"):
        prepared, seconds = _cost(step, graph)
        speedups = [_speedup(workload, graph, prepared, rounds) for workload in workloads]
        rows.append([step.method, milliseconds(seconds), *_locality_cells(prepared), *speedups])
    header = [name, "cost, ms", "bandwidth", "mean log gap", "Gorder score", "hub packing", "PageRank", "BFS"]
    return markdown_table(header, rows)


def _rcm_row(name, graph, rounds):
    matrix = graph.to_scipy().copy()
    matrix.indptr, matrix.indices = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32)
    finders = {
        "scipy": lambda: reverse_cuthill_mckee(matrix, symmetric_mode=True),
        "rcm": lambda: gm.step("reorder:rcm").order(graph.topology),
        "parallel": lambda: gm.step("reorder:parallel-rcm").order(graph.topology),
    }
    ends = np.array(matrix.nonzero())
    widths = {side: np.ptp(np.argsort(find())[ends], axis=0).max() for side, find in finders.items()}
    times = best_of({side: lambda f=find: seconds_of(f) for side, find in finders.items()}, 3 * rounds)
    return [
        name,
        *(milliseconds(times[side]) for side in finders),
        f"{times['rcm'] / times['scipy']:.2f}",
        f"{widths['rcm']:,}",
        f"{widths['rcm'] / widths['scipy']:.2f}",
    ]


def _rcm_against_scipy(named_graphs, rounds):
    header = ["graph", "SciPy, ms", "rcm, ms", "parallel-rcm, ms", "rcm / SciPy", "bandwidth", "/ SciPy's"]
    return (
        "Finding the order of `rcm`, beside `reverse_cuthill_mckee(symmetric_mode=True)`; neither side "
        "applies it. The targets are at most 1.0 for the time and 1.1 for the bandwidth.\n\n"
    ) + markdown_table(header, [_rcm_row(name, graph, rounds) for name, graph in named_graphs])


def _rabbit_against_gorder(named_graphs):
    rows = []
    for name, graph in named_graphs:
        rabbit, gorder = (_cost(gm.step(f"reorder:{method}"), graph)[1] for method in ("rabbit", "gorder"))
        rows.append([name, milliseconds(gorder), milliseconds(rabbit), f"{rabbit / gorder:.2f}"])
    return markdown_table(["graph", "gorder, ms", "rabbit, ms", "rabbit / gorder (target: 0.2)"], rows)


def _gorder_score(facebook):
    score = _locality(gm.prepare(facebook, "reorder:gorder"))["gorder_score"]
    return (
        f"On facebook_combined, `gorder` scores {score:,}, which is {score / _PUBLISHED_SCORE:.3f} of the "
        f"published {_PUBLISHED_SCORE:,} (target: at least 0.97)."
    )


def _shuffled(graph):
    return gm.prepare(graph, "reorder:random,seed=1").relabel()


def _on_real_graphs(data, rounds):
    def read(*files, **options):
        return ((file.partition(".")[0], gm.read(data / "graphs" / file, **options)) for file in files)

    return [
        _every_method("web-NotreDame", graphs.load("web-NotreDame", data), rounds),
        _every_method("FLA, shuffled", _shuffled(graphs.load("FLA", data)), rounds),
        _every_method("kron:17", graphs.load("kron:17", data), rounds),
        _rcm_against_scipy(read(*_MESHES_AND_ROADS, *_SOCIAL, undirected=True), rounds),
        _rabbit_against_gorder(read("soc-Epinions1.txt.gz", "web-NotreDame.txt.gz")),
        *(_gorder_score(graph) for _, graph in read("facebook_combined.txt.gz")),
    ]


def _on_one_graph(name, graph, rounds):
    return [
        _every_method(f"{name}, shuffled", _shuffled(graph), rounds),
        _rcm_against_scipy([(name, graphs.undirected(graph))], rounds),
        _rabbit_against_gorder([(name, graph)]),
    ]


def measure(settings):
    """The tables of every method need small graphs: real ones if any was asked for, else a generated one."""
    parts = [
        _light_methods(settings),
        "Every method: its cost, the [locality](../reorder.md#measuring-locality) it gives (~ marks an "
        "estimate), and the speed-up of each workload, where less than 1 is a loss.",
    ]
    if any(name in graphs.FILES for name in settings.graphs):
        parts += _on_real_graphs(settings.data, settings.rounds)
    else:
        name = (settings.small_graphs or graphs.SMALL)[0]
        parts += _on_one_graph(name, graphs.load(name, settings.data), settings.rounds)
    return "\n\n".join(parts)
