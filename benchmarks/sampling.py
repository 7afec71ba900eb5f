"""`sage` beside DGL's NeighborSampler, and every sampler's time for a batch on a small and a large graph.

Both sides' samples are checked against the graph first.
"""

import math
import multiprocessing
import os
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import graphmill as gm

from .timing import best_of, markdown_table, milliseconds

_FANOUTS, _BATCH_SIZE, _BATCHES = [15, 10, 5], 1024, 20
_OURS = "graphmill"
_KRON_SCALE, _SMALL_SCALE, _GROWTH = 20, 16, 4  # each a power of two


def _shrunk(scale, settings):
    return max(6, scale + round(math.log2(min(settings.scale, 1))))


def _seconds_each(make, items):
    start = time.perf_counter()
    for item in items:
        make(item)
    return (time.perf_counter() - start) / len(items)


def _verify(graph, sources, targets, expanded, fanout):
    """These are arcs of the graph, none twice, and each expanded vertex has as many as it should."""
    offsets, neighbors, _ = graph.to_csc()
    wanted = np.minimum(np.diff(offsets)[expanded], fanout)
    assert np.array_equal(np.bincount(targets, minlength=graph.num_vertices)[expanded], wanted)
    assert len(np.unique(sources * graph.num_vertices + targets)) == len(sources) == wanted.sum()
    for source, target in zip(sources[::97], targets[::97], strict=True):
        assert source in neighbors[offsets[target] : offsets[target + 1]]


def _our_side(graph, seeds):
    sampler = gm.sampler(graph, "sage", fanouts=_FANOUTS)
    batch = sampler.sample(graph.ids[seeds[0]])
    last, first_row = slice(sum(batch.edge_counts[:-1]), None), sum(batch.vertex_counts[:-2])
    ends = batch.positions[batch.sources[last]], batch.positions[batch.targets[last]]
    _verify(graph, *ends, batch.positions[first_row : first_row + batch.vertex_counts[-2]], _FANOUTS[-1])
    ids = [graph.ids[some] for some in seeds]
    sizes = [(batch.num_vertices, batch.num_edges) for batch in map(sampler.sample, ids)]
    return lambda: _seconds_each(lambda some: sampler.sample(some).ids, ids), np.mean(sizes, axis=0)


def _dgl_side(graph, seeds, index_type, fused):
    import dgl
    import torch

    offsets, sources = (torch.tensor(part, dtype=index_type) for part in graph.to_csc()[:2])
    arcs = dgl.graph(
        ("csc", (offsets, sources, torch.empty(0, dtype=index_type))), num_nodes=graph.num_vertices
    )
    sampler = dgl.dataloading.NeighborSampler(_FANOUTS[::-1], fused=fused)  # it lists the first layer first
    tensors = [torch.tensor(some, dtype=index_type) for some in seeds]
    batches = [sampler.sample(arcs, some)[2] for some in tensors]
    block = batches[-1][0]
    inputs, outputs = (data[dgl.NID].long().numpy() for data in (block.srcdata, block.dstdata))
    sources, targets = (ends.numpy() for ends in block.edges())
    _verify(graph, inputs[sources], outputs[targets], outputs, _FANOUTS[-1])
    sizes = [(blocks[0].num_src_nodes(), sum(block.num_edges() for block in blocks)) for blocks in batches]
    return lambda: _seconds_each(lambda some: sampler.sample(arcs, some), tensors), np.mean(sizes, axis=0)


def _set_threads(count):
    import dgl
    import torch

    gm.set_threads(count)
    torch.set_num_threads(count)
    dgl.utils.set_num_threads(count)


def _together(run, threads):
    _set_threads(threads)
    return run()


def _in_threads(run, workers):
    """As our loaders' workers: each makes whole batches."""
    _set_threads(1)
    with ThreadPoolExecutor(workers) as pool:
        return max(pool.map(lambda _: run(), range(workers))) / workers


def _in_processes(run, workers):
    """As DGL's loader's workers, but without the cost of sending the batches back."""
    _set_threads(1)
    context = multiprocessing.get_context("fork")
    ready, seconds = context.Barrier(workers), context.Array("d", workers)

    def work(number):
        run()  # copies the pages that it writes to
        ready.wait(600)
        seconds[number] = run()

    processes = [context.Process(target=work, args=(number,), daemon=True) for number in range(workers)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    assert all(process.exitcode == 0 for process in processes)
    return max(seconds) / workers


def _row(sides, threads, rounds):
    """Each side at its best: with the threads on one batch at a time, or each on its own batches."""
    ways = {(side, ""): partial(_together, run, threads) for side, (run, _) in sides.items()}
    times = best_of(ways, rounds)
    if threads > 1:
        apart = {(_OURS, "workers"): partial(_in_threads, sides[_OURS][0], threads)}
        apart |= {
            (side, "processes"): partial(_in_processes, sides[side][0], threads) for side in list(sides)[1:]
        }
        times |= best_of(apart, rounds)
    ours = min((way for way in times if way[0] == _OURS), key=times.get)
    peer = min((way for way in times if way[0] != _OURS), key=times.get)
    ratio = times[peer] / times[ours]
    per_edge = ratio * sides[_OURS][1][1] / sides[peer[0]][1][1]
    rates = (f"{1 / times[way]:,.0f}" for way in (ours, peer))
    return [str(threads), *rates, ", ".join(filter(None, peer)), f"**{ratio:.2f}x**", f"{per_edge:.2f}x"]


def _against_dgl(settings):
    os.environ.setdefault("DGLBACKEND", "pytorch")
    import torch

    name = f"kron:{_shrunk(_KRON_SCALE, settings)}"
    graph, random = gm.read(name), np.random.default_rng(0)
    size = min(_BATCH_SIZE, graph.num_vertices // 2)
    seeds = [random.choice(graph.num_vertices, size, replace=False) for _ in range(_BATCHES)]
    sides = {_OURS: _our_side(graph, seeds)}
    # Fused with 32-bit ids is left out: in DGL 1.1.3 its batches after the first lose most of their vertices.
    for bits, fused in ((64, True), (64, False), (32, False)):
        index_type = getattr(torch, f"int{bits}")
        sides[f"{bits}-bit ids{', fused' * fused}"] = _dgl_side(graph, seeds, index_type, fused)
    rows = [_row(sides, threads, settings.rounds) for threads in sorted({1, settings.threads})]
    ours, theirs = (
        f"{size[0]:,.0f} vertices and {size[1]:,.0f} edges" for _, size in list(sides.values())[:2]
    )
    header = ["threads", "graphmill, batches/s", "DGL, batches/s", "DGL's best", "ratio", "for each edge"]
    return (
        f"`sage` with fan-outs {', '.join(map(str, _FANOUTS))} and {size:,} uniform seeds on {name}, beside "
        "the fastest of three settings of DGL's `NeighborSampler` (target: at least 2x). Each side has the "
        "better of sharing a batch among its threads and giving each worker its own. Neither reads features. "
        f"A batch has on average {ours}; DGL's has {theirs}, since it draws again for every vertex at each "
        f"layer. The last column allows for that.\n\n{markdown_table(header, rows)}"
    )


def _batch_cost(graph, step, rounds):
    """Seconds and edges for a batch. The number of presampled subgraphs does not change either."""
    quick = {"coverage": 1} if "coverage" in step.parameters else {}
    epoch = gm.sampler(graph, step, batch_size=min(_BATCH_SIZE, graph.num_vertices), **quick).epoch()
    numbers = range(min(len(epoch), _BATCHES))
    edges = np.mean([epoch[number].num_edges for number in numbers])
    return min(_seconds_each(epoch.__getitem__, numbers) for _ in range(2 * rounds)), edges


def _by_size(settings):
    gm.set_threads(1)
    small = _shrunk(_SMALL_SCALE, settings)
    scales = small, small + _GROWTH
    randoms, grids = (
        [gm.read(f"urand:{scale}") for scale in scales],
        [gm.grid(round(2 ** (scale / 2))) for scale in scales],
    )
    rows = []
    for step in (step for step in gm.methods() if step.family == "sample"):
        pair = grids if step.method == "cluster" else randoms
        (one, few), (other, many) = (_batch_cost(graph, step, settings.rounds) for graph in pair)
        cells = f"{few:,.0f}", milliseconds(one), f"{many:,.0f}", milliseconds(other), f"{other / one:.1f}x"
        rows.append([step.method, *cells])
    return (
        f"A batch of each sampler on one thread, with `batch_size={_BATCH_SIZE}` and otherwise its defaults, "
        f"on urand:{scales[0]} and on urand:{scales[1]}, which has {2**_GROWTH} times the vertices and edges "
        "and the same degrees; `cluster` is on grids of those sizes. A larger graph gives more cache misses, "
        "and fewer repeats among the vertices drawn.\n\n"
    ) + markdown_table(["sampler", "small: edges", "ms", "large: edges", "ms", "large / small"], rows)


def measure(settings):
    try:
        return f"{_against_dgl(settings)}\n\n{_by_size(settings)}"
    finally:
        gm.set_threads(settings.threads)
