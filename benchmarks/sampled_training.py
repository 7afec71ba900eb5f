"""GCN trained with every sampler, against training on the whole graph: accuracy, time and memory."""

import statistics
import time

import numpy as np

import graphmill as gm
from graphmill.measure.training import no_notices, training_bytes

from .timing import markdown_table

_DATA_SETS = {"Cora": "cora", "PubMed": "pubmed"}
_MAIN, _ALLOWED_LOSS = ("sage", "cluster", "saint-rw"), 2.0
_FULL = "full batch"


def _stand_in():
    """Features and edges that both follow the class."""
    random = np.random.default_rng(0)
    y, sources = np.arange(300) % 3, random.integers(300, size=900)
    targets = 3 * random.integers(100, size=900) + y[sources]
    x = (random.random((300, 30)) < np.where(np.arange(30) % 3 == y[:, None], 0.3, 0.05)).astype(np.float32)
    graph = gm.Graph.from_edges(sources, targets, ids=np.arange(300), vertex_columns={"x": x, "y": y})
    return graph.to_undirected()


def _graphs(settings):
    if settings.data is None:
        return {"Generated": _stand_in()}
    return {label: gm.read(name, data_dir=settings.data) for label, name in _DATA_SETS.items()}


def _run(graph, method, seeds, epochs):
    """Each seed's test accuracy in percent, the median seconds, and the peak bytes."""

    def prepared(seed):
        return graph._with() if method == _FULL else gm.prepare(graph, f"sample:{method}", seed=seed)

    gm.train("gcn", prepared(0), epochs=1)  # compiles
    accuracies, seconds = [], []
    for seed in range(seeds):
        start = time.perf_counter()
        model = gm.train("gcn", prepared(seed), epochs=epochs, seed=seed)
        seconds.append(time.perf_counter() - start)
        accuracies.append(100 * model.origin["accuracy"]["test"])
    peak = training_bytes(lambda on, **options: gm.train("gcn", on, **options), prepared(0))
    return accuracies, statistics.median(seconds), peak


def _cells(result, full):
    (accuracies, seconds, peak), mean = result, statistics.mean(result[0])
    cells = [f"{mean:.1f} ± {statistics.pstdev(accuracies):.1f}", f"{seconds:.2f}", f"{peak / 2**20:.1f}"]
    if result is full:
        return cells
    changes = f"{mean - statistics.mean(full[0]):+.1f}", f"{seconds / full[1]:.2f}x", f"{peak / full[2]:.2f}x"
    return [f"{cell} ({change})" for cell, change in zip(cells, changes, strict=True)]


def measure(settings):
    graphs, methods = _graphs(settings), [step.method for step in gm.methods() if step.family == "sample"]
    seeds, epochs = 3 if settings.scale >= 1 else 1, max(2, round(200 * min(settings.scale, 1)))
    with no_notices():
        results = {
            (name, method): _run(graph, method, seeds, epochs)
            for name, graph in graphs.items()
            for method in (_FULL, *methods)
        }
    header = ["Sampler", *(cell for name in graphs for cell in (f"{name}: accuracy, %", "seconds", "MiB"))]
    rows = [
        [
            method if method == _FULL else f"`{method}`",
            *(cell for name in graphs for cell in _cells(results[name, method], results[name, _FULL])),
        ]
        for method in (_FULL, *methods)
    ]
    worst = min(
        statistics.mean(results[name, method][0]) - statistics.mean(results[name, _FULL][0])
        for name in graphs
        for method in _MAIN
    )
    return (
        f"A two-layer GCN, with every setting at its default, for at most {epochs} epochs. Accuracy is on "
        f"the test split with all neighbours: the mean and standard deviation over {seeds} "
        f"seed{'s' * (seeds > 1)}. Time is the median for all of `gm.train`, the sampler's set-up included. "
        "Memory is NumPy's peak plus PyTorch's over two epochs and their validation, beyond the graph and "
        "its columns. Brackets compare with the full batch.\n\n"
        f"{markdown_table(header, rows)}\n\n"
        f"- {', '.join(f'`{method}`' for method in _MAIN)} against the full batch: **{worst:+.1f}** points "
        f"in the worst cell (target: no worse than -{_ALLOWED_LOSS:.0f})."
    )
