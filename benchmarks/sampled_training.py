"""GCN trained with every sampler, against training on the whole graph: accuracy, time and memory.

[Training](../training.md#mini-batches) says why some defaults lose accuracy.
"""

import statistics
import time

import graphmill as gm
from graphmill.measure.training import no_notices, training_bytes
from graphmill.wording import counted

from .timing import markdown_table
from .training_runs import cells, labelled_graphs, seeds_and_epochs

_MAIN, _ALLOWED_LOSS = ("sage", "cluster", "saint-rw"), 2.0
_FULL = "full batch"


def _run(graph, method, seeds, epochs):
    """Each seed's test accuracy in percent, the median seconds, and the peak bytes."""

    def prepared(seed):
        return graph.with_parts() if method == _FULL else gm.prepare(graph, f"sample:{method}", seed=seed)

    gm.train("gcn", prepared(0), epochs=1)  # compiles
    accuracies, seconds = [], []
    for seed in range(seeds):
        start = time.perf_counter()
        model = gm.train("gcn", prepared(seed), epochs=epochs, seed=seed)
        seconds.append(time.perf_counter() - start)
        accuracies.append(100 * model.origin["accuracy"]["test"])
    peak = training_bytes(lambda on, **options: gm.train("gcn", on, **options), prepared(0))
    return accuracies, statistics.median(seconds), peak


def measure(settings):
    graphs = labelled_graphs(settings)
    methods = [step.method for step in gm.methods() if step.family == "sample"]
    seeds, epochs = seeds_and_epochs(settings)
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
            *(cell for name in graphs for cell in cells(results[name, method], results[name, _FULL])),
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
        f"the test split with all neighbours: the mean and standard deviation over "
        f"{counted(seeds, 'seed')}. Time is the median for all of `gm.train`, the sampler's set-up included. "
        "Memory is NumPy's peak plus PyTorch's over two epochs and their validation, beyond the graph and "
        "its columns. Brackets compare with the full batch.\n\n"
        f"{markdown_table(header, rows)}\n\n"
        f"- {', '.join(f'`{method}`' for method in _MAIN)} against the full batch: **{worst:+.1f}** points "
        f"in the worst cell (target: no worse than -{_ALLOWED_LOSS:.0f})."
    )
