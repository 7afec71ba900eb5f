"""GCN trained with every sparsifier and quantizer, against the plain model: accuracy, time and memory."""

import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context

import numpy as np
from scipy.sparse.csgraph import laplacian

import graphmill as gm
from graphmill.gnn.selections import as_selected
from graphmill.measure.losses import graph_bytes, no_notices
from graphmill.measure.training import training_bytes
from graphmill.preprocess.sparsify.common.training import for_training
from graphmill.wording import counted
from graphmill.workloads.train import task_of

from .timing import markdown_table, seconds_of
from .training_runs import cells, labelled_graphs, seeds_and_epochs

_PLAIN, _EIGHT_BITS, _ALLOWED_LOSS, _FASTGAT_SECONDS = "plain", "quantize:affine", 0.5, 60
# By hidden width. Binary rows need the wider model.
_STEPS = {
    16: [
        *(f"sparsify:{name}" for name in ("dropedge", "fastgat", "dynamic-pruning", "neuralsparse")),
        *("sparsify:glt", "sparsify:adaptivegcn", "quantize:fp16", _EIGHT_BITS),
        *("quantize:exact,features=false", "quantize:degree-quant", "quantize:sgquant", "quantize:dbq"),
        *("quantize:bifeat-sq", "quantize:bifeat-vq"),
    ],
    64: ["quantize:bigcn", "quantize:binary-dgcnn,k=0"],
}
_GRAPHS = {}  # a worker's


def _prepared(graph, text, hidden, seed, epochs):
    """As `graphmill train --prep` leaves it. A learned step learns for no longer than the model."""
    if text == _PLAIN:
        return graph.with_parts()
    step = gm.step(text)
    own = {"seed": seed, "epochs": min(epochs, step.parameters.get("epochs", epochs))}
    step = replace(step, **{key: value for key, value in own.items() if key in step.parameters})
    return gm.prepare(
        graph.with_parts(), for_training([step], task_of("gcn", None, labels="y", hidden=hidden, seed=seed))
    )


def _start_worker(graphs):
    gm.set_threads(1)
    _GRAPHS.update(graphs)


@no_notices()
def _run(seeds, epochs, job):
    """Each seed's accuracy in percent, seconds to train, milliseconds to infer and bytes; and the arcs."""

    def train(on, **options):
        return gm.train("gcn", on, hidden=hidden, **options)

    name, hidden, text = job
    graph, accuracies, seconds = _GRAPHS[name], [], []
    train(_prepared(graph.subgraph(graph.ids[:300]), text, hidden, 0, 1), epochs=1)  # compiles
    for seed in range(seeds):
        start = time.perf_counter()
        model = train(prepared := _prepared(graph, text, hidden, seed, epochs), epochs=epochs, seed=seed)
        seconds.append(time.perf_counter() - start)
        accuracies.append(100 * model.origin["accuracy"]["test"])
    inference = 1e3 * min(seconds_of(lambda: model(prepared)) for _ in range(6))
    size = graph_bytes(prepared) + training_bytes(train, prepared)
    arcs = as_selected(prepared, model.edge_selections).num_arcs / graph.num_arcs
    return (accuracies, statistics.median(seconds), inference, size), arcs


def _label(text, hidden):
    if text == _PLAIN:
        return f"**plain, {hidden} wide**"
    return f"`{text}` (an approximation)" if "approximation" in gm.step(text).summary.lower() else f"`{text}`"


def _fastgat(settings):
    name = "soc-Epinions1" if settings.data else "kron:10"
    graph = gm.read(settings.data / "graphs" / f"{name}.txt.gz" if settings.data else name)
    gm.prepare(gm.read("grid:9"), "sparsify:fastgat")  # compiles
    thin = gm.prepare(graph, "sparsify:fastgat")
    x = np.random.default_rng(0).normal(size=(graph.num_vertices, 8))
    matrices = (laplacian(one.to_scipy().astype(float), symmetrized=True) for one in (graph, thin))
    before, after = ((x * (matrix @ x)).sum(axis=0) for matrix in matrices)
    error = np.abs(after / before - 1).max()
    assert error < 0.2, "fastgat changed the Laplacian"
    return (
        f"- `fastgat` on {name}: **{thin.history[-1].seconds:.1f} s** (target: under {_FASTGAT_SECONDS}). "
        f"It keeps {thin.num_edges / graph.num_edges:.0%} of the {graph.num_edges:,} edges, and the "
        f"Laplacian's quadratic form moves by at most {error:.1%} on eight random vectors."
    )


def measure(settings):
    graphs, (seeds, epochs) = labelled_graphs(settings), seeds_and_epochs(settings)
    runs = [(hidden, text) for hidden, texts in _STEPS.items() for text in (_PLAIN, *texts)]
    wanted = {step.name for step in gm.methods() if step.family in ("sparsify", "quantize")}
    assert wanted <= {text.partition(",")[0] for _, text in runs}, "a method has no row"
    jobs = [(name, hidden, text) for name in graphs for hidden, text in runs][::-1]  # the larger graph first
    with ProcessPoolExecutor(settings.threads, get_context("spawn"), _start_worker, [graphs]) as workers:
        results = dict(zip(jobs, workers.map(partial(_run, seeds, epochs), jobs), strict=True))
    header, rows = ["Step"], [[_label(text, hidden)] for hidden, text in runs]
    for name in graphs:
        header += [f"{name}: arcs", "accuracy, %", "training, s", "inference, ms", "MiB"]
        for row, (hidden, text) in zip(rows, runs, strict=True):
            result, arcs = results[name, hidden, text]
            row += [f"{arcs:.0%}", *cells(result, results[name, hidden, _PLAIN][0])]
    worst = min(
        statistics.mean(results[name, 16, _EIGHT_BITS][0][0])
        - statistics.mean(results[name, 16, _PLAIN][0][0])
        for name in graphs
    )
    return (
        f"A two-layer GCN with the default recipe, for at most {epochs} epochs. Arcs are those left for "
        f"inference. Accuracy is on the test split: the mean and standard deviation over "
        f"{counted(seeds, 'seed')}. Training is the median for the step, with its learning, and the model. "
        "Inference is the best of six runs. Memory is the graph and its columns, plus NumPy's and PyTorch's "
        "peaks over two epochs of the model. Brackets compare with the plain model above. Each run has one "
        f"thread, and {settings.threads} go at a time.\n\n"
        f"{markdown_table(header, rows)}\n\n"
        f"- 8-bit features against float32: **{worst:+.1f}** points in the worst cell (target: no worse than "
        f"-{_ALLOWED_LOSS}).\n{_fastgat(settings)}\n"
        "- These features are mostly 0, so they are multiplied as a sparse matrix. So are "
        "packed ones, if their zeros decode to exactly 0.\n"
        "- `binary-dgcnn` keeps the citation edges here; `k` above 0 would replace them.\n"
        "- The pages on [sparsification](../sparsify.md#learned-edges) and "
        "[quantization](../quantize.md#what-costs-accuracy) explain the larger losses."
    )
