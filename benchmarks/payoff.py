"""Each family of steps on the kind of real workload that it was invented for.

The target is a gain of 1.3x in time, memory or bytes moved, for at most a point of accuracy. A time is the
least of several runs, with the sides taking turns, and leaves out the step. Memory is the graph's arrays plus
the peak of what a run allocates. Bytes moved are those that the kernels count, or for a partition the rows
that the parts would send each other. Accuracy is on the test split, as a mean over three seeds.

The Facebook pages have no split, so a seeded 60%, 20% and 20% of them train, validate and test.
"""

import gzip
import json
import statistics
from typing import NamedTuple

import numpy as np
from pyarrow import csv

import graphmill as gm
from graphmill.measure.losses import accuracy_on, graph_bytes, no_notices, peak_bytes
from graphmill.measure.training import training_bytes
from graphmill.runtime.work import metering

from .timing import best_of, markdown_table, seconds_of
from .training_runs import labelled_graphs, seeds_and_epochs

_GAIN, _ALLOWED_LOSS = 1.3, 1.0
_WIDTH, _PARTS, _TURNS = 64, 8, 7


class Payoff(NamedTuple):
    """Each figure is a pair, without the step and with it; or None."""

    step: str
    workload: str
    seconds: tuple | None = None
    memory: tuple | None = None
    moved: tuple | None = None
    accuracy: tuple | None = None


def _pages(folder):
    kinds = csv.read_csv(folder / "facebook_target.csv.gz")["page_type"].to_numpy()
    words = json.loads(gzip.decompress((folder / "facebook.json.gz").read_bytes()))
    x = np.zeros((len(kinds), max(map(max, words.values())) + 1), np.float32)
    for page, own in words.items():
        x[int(page), own] = 1
    split = np.random.default_rng(0).permutation(len(kinds)) % 5
    masks = {"train_mask": split < 3, "val_mask": split == 3, "test_mask": split == 4}
    columns = {"x": x, "y": np.unique(kinds, return_inverse=True)[1], **masks}
    ends = (column.to_numpy() for column in csv.read_csv(folder / "facebook_edges.csv.gz").columns)
    return gm.Graph.from_edges(*ends, ids=np.arange(len(kinds)), directed=False, vertex_columns=columns)


def _times(*runs):
    sides = {side: lambda run=run: seconds_of(run) for side, run in enumerate(runs)}
    best = best_of(sides, _TURNS)
    return best[0], best[1]


def _moved(run):
    with metering() as meter:
        run()
    return sum(kernel.bytes for kernel in meter.values())


def _inference(graph, step, mode):
    """A GCN on both sides, whose outputs must agree."""
    model = gm.gnn.random_model("gcn", _WIDTH, hidden=_WIDTH, outputs=_WIDTH // 4)
    x = gm.gnn.Features(np.random.default_rng(0).random((graph.num_vertices, _WIDTH), np.float32))
    runs = [lambda on=on: model(on, x, mode=mode) for on in (graph, gm.prepare(graph, step))]
    expected = runs[0]()
    assert np.abs(runs[1]() - expected).max() <= 1e-4 * np.abs(expected).max()
    return runs


def _reorder(name, graph):
    step = "reorder:rcm"
    return Payoff(step, f"GCN on {name}", _times(*_inference(graph, step, "fused")))


def _partition(name, graph):
    rows = [
        gm.partition(graph, how, parts=_PARTS).metrics["communication_volume"] for how in ("hash", "metis")
    ]
    workload = f"a layer's exchange among {_PARTS} parts of {name}, beside hashing"
    return Payoff("partition:metis", workload, moved=tuple(4 * _WIDTH * count for count in rows))


def _reorganize(name, graph, folder):
    step, stores = "reorganize:nxgraph", (folder / "rows.gm", folder / "blocks.gm")
    gm.write(graph, stores[0])
    gm.write(gm.prepare(graph, step), stores[1])
    runs = (
        lambda: gm.pagerank(gm.read(stores[0]), iterations=20),
        lambda: gm.pagerank(gm.read(stores[1], memory_limit="64M"), iterations=20),
    )
    assert np.allclose(runs[0](), runs[1](), rtol=1e-6, atol=0)
    memory = stores[0].stat().st_size + peak_bytes(runs[0]), peak_bytes(runs[1])  # the first store is mapped
    return Payoff(step, f"PageRank out of core on {name}", _times(*runs), memory)


def _reconstruct(name, graph):
    runs = _inference(graph, step := "reconstruct:graphact", "mp")
    return Payoff(step, f"GCN in mode `mp` on {name}", _times(*runs), moved=tuple(map(_moved, runs)))


def _accuracies(models):
    return tuple(100 * statistics.mean(one.origin["accuracy"]["test"] for one in side) for side in models)


def _sample(name, graph, seeds, epochs):
    def train(on, **options):
        return gm.train("gcn", on, **options)

    step, models, seconds = "sample:sage", ([], []), ([], [])
    for seed in range(seeds):
        sides = graph.with_parts(), gm.prepare(graph, step, seed=seed)
        for on, made, times in zip(sides, models, seconds, strict=True):
            train(on.with_parts(), epochs=1)  # compiles
            times.append(seconds_of(lambda: made.append(train(on, epochs=epochs, seed=seed))))  # noqa: B023
    memory = tuple(graph_bytes(on) + training_bytes(train, on) for on in sides)
    workload = f"training GCN on {name}"
    return Payoff(step, workload, tuple(map(min, seconds)), memory, None, _accuracies(models)), models[0]


def _serving(step, workload, graph, models):
    """Models that were trained on the plain graph. Each runs after the step with a seed of its own."""
    accuracies = [], []
    for seed, model in enumerate(models):
        sides = graph, gm.prepare(graph, step, seed=seed)
        for on, found in zip(sides, accuracies, strict=True):
            found.append(100 * accuracy_on(on, model(on)))
    runs = [lambda on=on: model(on) for on in sides]
    memory = tuple(graph_bytes(on) + peak_bytes(lambda on=on: model(on.with_parts())) for on in sides)
    accuracy = tuple(map(statistics.mean, accuracies))
    return Payoff(step, workload, _times(*runs), memory, tuple(map(_moved, runs)), accuracy)


def _sparsify(name, graph, seeds, epochs):
    recipe = {"epochs": min(epochs, 20), "learning_rate": 0.02, "normalize_features": False}
    models = [gm.train("gat", graph, hidden=_WIDTH, heads=8, seed=seed, **recipe) for seed in range(seeds)]
    return _serving("sparsify:fastgat", f"serving a GAT with 8 heads on {name}", graph, models)


def _payoffs(settings):
    seeds, epochs = seeds_and_epochs(settings)
    if settings.data and settings.scale >= 1:
        folder = settings.data / "graphs"
        mesh = "the mesh mdual", gm.read(folder / "mdual.graph.gz")
        authors = "ca-AstroPh", gm.read(folder / "ca-AstroPh.txt.gz", undirected=True)
        pages = "Facebook pages", _pages(folder / "musae-facebook")
        papers = "PubMed", gm.read("pubmed", data_dir=settings.data)
    else:
        mesh = authors = "kron:8", gm.read("kron:8")
        pages = papers = next(iter(labelled_graphs(settings).items()))
    yield _reorder(*mesh)
    yield _partition(*pages)
    yield _reorganize(*authors, settings.scratch)
    yield _reconstruct(*authors)
    sampled, models = _sample(*papers, seeds, epochs)
    yield sampled
    yield _sparsify(*pages, seeds, epochs)
    yield _serving("quantize:affine", f"serving a GCN on {papers[0]}", papers[1], models)


def _cell(pair, unit):
    return f"{pair[0] / unit:.4g} to {pair[1] / unit:.4g} ({pair[0] / pair[1]:.2f}x)" if pair else ""


def measure(settings):
    rows, paying = [], 0
    with no_notices():
        for one in _payoffs(settings):
            gain = max(pair[0] / pair[1] for pair in (one.seconds, one.memory, one.moved) if pair)
            before, after = one.accuracy or (0, 0)
            paying += gain >= _GAIN and before - after <= _ALLOWED_LOSS
            figures = _cell(one.seconds, 1e-3), _cell(one.memory, 2**20), _cell(one.moved, 2**20)
            accuracy = f"{before:.1f} to {after:.1f}" if one.accuracy else "lossless"
            rows.append([f"`{one.step}`", one.workload, *figures, accuracy])
    header = ["step", "workload", "time, ms", "memory, MiB", "moved, MiB", "accuracy, %"]
    return f"{markdown_table(header, rows)}\n\n- **{paying} of {len(rows)}** families meet the target."
