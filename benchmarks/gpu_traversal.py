"""BFS on a GPU beside our CPU path and, if asked, NetworkX, with its share of the card's bandwidth."""

import math
import statistics
import sys
import time

import numpy as np

import graphmill as gm
from graphmill.operators.gpu.bandwidth import copy_bandwidth
from graphmill.runtime.allowance import total_memory
from graphmill.runtime.phases import phase, recording
from graphmill.runtime.work import metering

from .graphs import pick_sources
from .timing import markdown_table, milliseconds, seconds_of

SOURCES = 25
_NETWORKX_BYTES_PER_EDGE = 400
_NETWORKX_FEW_ABOVE, _NETWORKX_FEW = 5_000_000, 3  # edges; then it searches from only so many sources
_ROADS_KEPT = 0.62  # of a grid's edges, which leaves a road network's mean degree of about 2.5


def road_like(side):
    """A grid with edges missing at random: low degrees, and long ways round."""
    src, dst = gm.grid(side).edges()
    kept = np.random.default_rng(0).random(len(src)) < _ROADS_KEPT
    return gm.Graph.from_edges(src[kept], dst[kept], ids=np.arange(side * side), directed=False)


def _on_gpu(graph, source, expected, device):
    """Seconds of the whole call, of the search without its copies, and of its kernels; and their bytes."""
    start = time.perf_counter()
    with recording() as timeline:
        before = timeline.seconds.get("search", 0.0)
        with phase("search"):
            depths = gm.bfs(graph, source, device=device)
    call, search = time.perf_counter() - start, timeline.seconds["search"] - before
    with metering() as meter:  # apart, because events cost time
        again = gm.bfs(graph, source, device=device)
    if not (np.array_equal(depths, expected) and np.array_equal(again, expected)):
        raise gm.VerificationError(f"the GPU's depths from {source} differ from the CPU's")
    kernels = meter.values()
    return call, search, sum(work.seconds for work in kernels), sum(work.bytes for work in kernels)


def _on_networkx(graph, sources):
    import networkx as nx

    if graph.num_edges * _NETWORKX_BYTES_PER_EDGE > total_memory() / 2:
        return "too large"
    few = graph.num_edges > _NETWORKX_FEW_ABOVE
    theirs, seconds = graph.to_networkx(), []
    for source in sources[:_NETWORKX_FEW] if few else sources:
        start = time.perf_counter()
        found = nx.single_source_shortest_path_length(theirs, source, backend="networkx")
        seconds.append(time.perf_counter() - start)
        depths = np.full(graph.num_vertices, -1)
        depths[list(found)] = list(found.values())
        if not np.array_equal(depths, gm.bfs(graph, source)):
            raise gm.VerificationError(f"NetworkX's depths from {source} differ from ours")
    return milliseconds(statistics.mean(seconds)) + f" ({len(seconds)} sources)" * few


def _row(name, graph, device, count, bandwidth, with_networkx):
    sources = pick_sources(graph, min(count, graph.num_vertices // 4))
    gm.verify("bfs", graph, gm.bfs(graph, sources[0], device=device), source=sources[0])
    on_gpu = [_on_gpu(graph, source, gm.bfs(graph, source), device) for source in sources]
    call, search, kernels, moved = np.mean(on_gpu, axis=0)
    on_cpu = statistics.mean(seconds_of(lambda source=source: gm.bfs(graph, source)) for source in sources)
    row = [
        f"{name}, {graph.num_edges:,} edges",
        *map(milliseconds, (kernels, search, call, on_cpu)),
        _on_networkx(graph, sources) if with_networkx else "not run",
        f"{moved / kernels / bandwidth:.1%}",
    ]
    print(row, file=sys.stderr)
    return row


def measure(device, scale=21, sources=SOURCES, bandwidth=None, with_networkx=False):
    """A Markdown table, for graphs of about 2^scale vertices. `bandwidth` is measured unless given."""
    with gm.on_device(device) as chosen:
        if chosen is None:
            raise gm.InputError("this benchmark needs a GPU: cuda, hip or opencl")
        bandwidth = bandwidth or copy_bandwidth(chosen)
    side = math.isqrt(2**scale)
    makers = {
        f"kron:{scale}": lambda: gm.kronecker(scale),
        f"mesh (grid:{side})": lambda: gm.grid(side),
        "road-like": lambda: road_like(side),
    }
    with gm.on_device("cpu"):
        rows = [
            _row(name, make(), device, sources, bandwidth, with_networkx) for name, make in makers.items()
        ]
    header = ["BFS, ms", "GPU kernels", "GPU search", "GPU call", "graphmill CPU", "NetworkX", "of bandwidth"]
    return (
        f"{markdown_table(header, rows)}\n\n"
        f"- Means over {sources} random sources on generated graphs, each result checked. The device is "
        f"{chosen.description}, which copies {bandwidth / 1e9:,.1f} GB/s; the graph is there already.\n"
        "- Kernels are timed by events. The search adds the host's launches and waits, and the call also "
        "adds the copies.\n"
        "- The share of bandwidth is the bytes that the search calls for over the kernels' time. A pull that "
        "stops early lowers it while the search gets faster."
    )
