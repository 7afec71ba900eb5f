"""What blocks cost and do to each workload, and whether the targets for blocks are met."""

import numpy as np
import pyarrow as pa
from pyarrow import csv

import graphmill as gm
from graphmill.gnn.graph_matrices import Form, degree_scale
from graphmill.gnn.layouts import summing
from graphmill.gnn.passing import aggregate
from graphmill.measure.losses import no_notices

from . import graphs
from .peers import ITERATIONS, Gap
from .processes import run_command
from .timing import best_of, markdown_table, milliseconds, seconds_of

_METHODS = ("shards", "gshards", "grid", "nxgraph", "neugraph")
_PAGERANK_CHAINS = [
    ["reorder:dbg"],
    ["reorganize:nxgraph"],
    ["reorganize:neugraph"],
    ["reorder:dbg", "reorganize:nxgraph"],
    ["reorder:degree", "reorganize:nxgraph"],
    ["reorder:degree", "reorganize:grid,intervals=64"],
]
_FEATURES, _FEW_ITERATIONS = 64, 10
_EDGE_BYTES = 8  # two 32-bit ends


def _named(chain):
    return ", then ".join(f"`{step}`" for step in chain)


def _prepared(graph, chain):
    prepared = gm.prepare(graph, chain)
    return prepared, sum(record.seconds for record in prepared.history[len(graph.history) :])


def _gcn_aggregation(graph, x):
    """A function that does what one GCN layer does after its product, with `x` already in internal order."""
    form, x = Form(self_loops=True), np.ascontiguousarray(graph.to_internal(x))
    matrix = summing(graph, form)
    scale = degree_scale(graph, form, matrix)
    return lambda: aggregate(matrix, x, "sum", scale=scale)


def _features(graph):
    return np.random.default_rng(0).random((graph.num_vertices, _FEATURES), np.float32)


def _times(calls, rounds):
    return best_of({side: lambda call=call: seconds_of(call) for side, call in calls.items()}, rounds)


def _pagerank_target(name, settings):
    graph, rows = graphs.load(name, settings.data), []
    chains = {_named(chain): _prepared(graph, chain) for chain in _PAGERANK_CHAINS}
    sides = {"plain": graph} | {name: prepared for name, (prepared, _) in chains.items()}
    expected = gm.pagerank(graph, iterations=2)
    assert all(
        np.allclose(gm.pagerank(on, iterations=2), expected, rtol=1e-9, atol=0) for on in sides.values()
    )
    calls = {side: lambda on=on: gm.pagerank(on, iterations=ITERATIONS) for side, on in sides.items()}
    times = {side: seconds / ITERATIONS for side, seconds in _times(calls, settings.rounds).items()}
    before, gap = times["plain"], settings.gap and Gap(graph, settings.gap, settings.scratch).time_pagerank()
    for chain, (_, cost) in chains.items():
        against = f"{before / times[chain]:.2f}x", f"{gap / times[chain]:.2f}x" if gap else "not run"
        rows.append([chain, milliseconds(cost), milliseconds(times[chain]), *against])
    header = ["steps", "cost, ms", "an iteration, ms", "speed-up (target: 2)", "over GAP (target: 1.5)"]
    theirs = f", and {milliseconds(gap)} ms in GAP" if gap else ""
    opening = f"PageRank on {name}. With no steps an iteration takes {milliseconds(before)} ms{theirs}."
    return f"{opening}\n\n{markdown_table(header, rows)}"


def _workloads(graph, x, source):
    return {
        "PageRank": lambda: gm.pagerank(graph, iterations=_FEW_ITERATIONS),
        "BFS": lambda: gm.bfs(graph, source),
        "SSSP": lambda: gm.sssp(graph, source),
        "components": lambda: gm.components(graph),
        "GCN aggregation": _gcn_aggregation(graph, x),
    }


def _every_method(name, settings):
    graph = graphs.load(name, settings.data)
    graph = graphs.with_weights(graph) if graph.weights is None else graph
    x, (source,), rows = _features(graph), graphs.pick_sources(graph, 1), []
    plain = _workloads(graph, x, source)
    expected = {workload: call() for workload, call in plain.items()}
    for method in _METHODS:
        prepared, cost = _prepared(graph, [f"reorganize:{method}"])
        rows.append([method, milliseconds(cost)])
        for workload, call in _workloads(prepared, x, source).items():
            assert np.allclose(call(), expected[workload], rtol=1e-3, atol=0)
            times = _times({"plain": plain[workload], "blocks": call}, settings.rounds)
            rows[-1].append(f"{times['plain'] / times['blocks']:.2f}x")
    return markdown_table([name, "cost, ms", *plain], rows)


def _block_and_rank(file, *flags):
    store, flags = file.with_suffix(".gm"), (*flags, "--threads", gm.get_threads())
    prep = run_command("prep", file, "--prep", "reorganize:nxgraph", "-o", store, *flags)
    return prep, run_command("run", "pagerank", store, "--iterations", 20, *flags)


def _out_of_core(edges, settings):
    files = {size: settings.scratch / f"edges-{size}.csv" for size in (edges, 1000)}
    for size, file in files.items():
        ends = (size // 48 * np.random.default_rng(0).random((2, size), np.float32) ** 2).astype(np.int32)
        csv.write_csv(pa.table({"src": ends[0], "dst": ends[1]}), file)  # in no order, unlike a Graph's
    limit = max(edges * _EDGE_BYTES // 4, 4 << 20)
    flags = "--memory-limit", limit
    _block_and_rank(files[edges], *flags)  # compiles
    own, limited = (_block_and_rank(files[size], *flags) for size in (1000, edges))
    free = _block_and_rank(files[edges])
    assert np.allclose(*(side[1].report["result"]["top_values"] for side in (limited, free)), rtol=1e-9)
    rows = [
        [name, *(f"{side.working_seconds:.2f}" for side in (without, under))]
        + [f"{under.working_seconds / without.working_seconds:.2f}x"]
        + [f"{(side.peak - idle.peak) / 2**20:,.0f}" for side in (without, under)]
        + [f"{(under.peak - idle.peak) / limit:.2f}x"]
        for name, idle, without, under in zip(("prep", "20 iterations"), own, free, limited, strict=True)
    ]
    header = ["", "in memory, s", "limited, s", "ratio (target: 3)", "in memory, MiB", "limited, MiB"]
    return (
        f"Out of core: {edges:,} edges in a text file of {files[edges].stat().st_size >> 20:,} MiB "
        f"({edges * _EDGE_BYTES >> 20:,} MiB as pairs of 32-bit ends), under a limit of {limit >> 20:,} MiB. "
        "Memory is the peak resident size above that of the same command on a tiny file. The files are in "
        "the system's page cache, so this does not time a disk.\n\n"
    ) + markdown_table([*header, "of the limit (target: 1.25)"], rows)


@no_notices()
def measure(settings):
    """The targets' own graphs if kron:22 was asked for; otherwise all of it on the first graph."""
    is_full, first = "kron:22" in settings.graphs, settings.graphs[0]
    mesh = "FLA" if settings.data else "grid:1000"
    return "\n\n".join(
        [
            _pagerank_target("kron:22" if is_full else first, settings),
            _out_of_core(5 * settings.lines, settings),
            "Each method by itself, with its defaults: its cost on the graph with weights, and the "
            "speed-up of each workload (target: at least 0.9). In memory only PageRank uses blocks, and only "
            "those that can gain; the other cells run the same code on both sides, and show the noise.",
            *(_every_method(name, settings) for name in (["kron:20", mesh] if is_full else [first])),
        ]
    )
