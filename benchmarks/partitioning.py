"""Every partitioner's quality, time and memory, beside the published figures and beside METIS.

Each method runs once on each graph, in a process of its own. Cuts and replication factors are counted again
with NumPy. Read a cut together with its balances: on skewed graphs `fennel` can cut fewer edges than METIS,
by putting the dense core in one part.
"""

import ctypes
import importlib.util
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import graphmill as gm

from .timing import best_of, markdown_table, milliseconds, seconds_of

_PARTS = 8
_WARM_UP = 50_000  # vertices: enough to need the parallel kernels too
_EDGE_CUTS = [
    "hash",
    "random",
    "chunk",
    "ldg",
    "ldg,passes=5",
    "fennel",
    "fennel,passes=5",
    "metis",
    "kaminpar",
    "pagraph",
]
_VERTEX_CUTS = ["random-edge", "dbh", "hybrid", "greedy", "hdrf", "ne"]
_GRAPHS = {
    "social": "soc-Epinions1.txt.gz",
    "web": "web-NotreDame.txt.gz",
    "road": "FLA.gr.xz",
    "mesh": "mdual.graph.gz",
}
_PUBLISHED = {"random-edge": 5.10, "dbh": 3.32, "greedy": 2.30, "hdrf": 2.12, "ne": 1.34}


def _quality(graph, result):
    """The cut or the replication factor, counted again with NumPy."""
    sources, targets = map(graph.positions, graph.edges())
    parts = result.assignment
    if result.kind == "edge-cut":
        name, value = "edge_cut", (parts[sources] != parts[targets]).mean()
    else:
        holds = np.zeros((graph.num_vertices, result.parts), bool)
        holds[sources, parts] = holds[targets, parts] = True
        name, value = "replication_factor", holds.sum() / holds.any(axis=1).sum()
    assert np.isclose(value, result.metrics[name], rtol=1e-12)
    return value


def _kibibytes(process, field):
    lines = Path(f"/proc/{process}/status").read_text().splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith(field)), 0)


def _one_run(store, method):
    """In a process of its own, after a small graph has loaded the kernels. Prints one JSON object."""
    graph = gm.read(store)
    gm.partition(graph.subgraph(graph.ids[:_WARM_UP]), method, parts=_PARTS)
    graph, libraries = gm.read(store), [0]

    class Watched(subprocess.Popen):
        """A library's process. The peak that the system reports at its end would include ours."""

        def communicate(self, *_args, **_options):
            while True:
                libraries.append(_kibibytes(self.pid, "VmHWM"))
                try:
                    return super().communicate(timeout=0.01)
                except subprocess.TimeoutExpired:
                    continue

    subprocess.Popen = Watched
    ctypes.CDLL(None).malloc_trim(0)  # or the run would reuse the warm-up's memory unseen
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts again from what is held now
    held, start = _kibibytes("self", "VmRSS"), time.perf_counter()
    result = gm.partition(graph, method, parts=_PARTS)
    seconds, peak = time.perf_counter() - start, _kibibytes("self", "VmHWM") - held + max(libraries)
    print(
        json.dumps({"seconds": seconds, "peak": peak, "quality": _quality(graph, result), **result.metrics})
    )


def _row(store, method, threads):
    command = [sys.executable, "-m", __name__, str(store), method, str(threads)]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True, cwd=Path(__file__).parent.parent)
    run = json.loads(done.stdout)
    return [
        f"`{method}`",
        f"{run['edge_cut']:.2%}" if "edge_cut" in run else "",
        f"{run['replication_factor']:.3f}" if "replication_factor" in run else "",
        f"{run['vertex_balance']:.2f}",
        f"{run['edge_balance']:.2f}",
        f"{run['halo_size']:,}",
        milliseconds(run["seconds"]),
        f"{run['peak'] / 1024:,.0f}",
    ]


def _every_method(name, graph, settings):
    store = settings.scratch / "partitioning.gm"
    gm.write(graph.with_columns(vertex={"train_mask": np.arange(graph.num_vertices) % 10 == 0}), store)
    methods = [one for one in _EDGE_CUTS + _VERTEX_CUTS if one != "kaminpar" or importlib.util.find_spec(one)]
    header = [name, "edge cut", "replication", "vertex balance", "edge balance", "halo", "ms", "MiB"]
    return markdown_table(header, [_row(store, method, settings.threads) for method in methods])


def _enron(data):
    graph, rows = gm.read(data / "graphs" / "email-Enron.txt.gz", undirected=True), []
    for method, published in _PUBLISHED.items():
        result = gm.partition(graph, method, parts=30)
        ours = _quality(graph, result)
        figures = ours, published, ours / published, result.metrics["balance"]
        rows.append([f"`{method}`", *(f"{figure:.2f}" for figure in figures)])
    header = ["email-Enron, 30 parts", "replication", "published", "ratio", "balance"]
    return (
        "The targets are a ratio of at most 1.1 to the figures of ansrlab/edgepart, and a balance of at most "
        "1.05 for the methods that do not hash.\n\n"
    ) + markdown_table(header, rows)


def _against_metis(settings):
    name = f"kron:{max(round(20 + np.log2(settings.scale)), 10)}"
    generated, results = gm.read(name), {}
    gm.write(generated, store := settings.scratch / "kron.gm")

    def timed(method):
        graph = gm.read(store)  # with nothing derived from it yet
        return seconds_of(lambda: results.update({method: gm.partition(graph, method, parts=_PARTS)}))

    gm.partition(gm.read("kron:13"), "metis", parts=_PARTS)  # so that its one run compiles nothing
    streams = {method: lambda method=method: timed(method) for method in ("ldg", "fennel", "hdrf")}
    times = best_of(streams, settings.rounds + 1) | {"metis": timed("metis")}
    rows = [
        [
            f"`{method}`",
            format(_quality(generated, results[method]), ".3f" if method == "hdrf" else ".2%"),
            milliseconds(seconds),
            f"{times['metis'] / seconds:.1f}x",
            f"{generated.num_edges / seconds / 1e6:.1f}",
        ]
        for method, seconds in times.items()
    ]
    header = [f"{name}, {_PARTS} parts", "cut or replication", "ms", "faster than METIS", "M edges a second"]
    return (
        "The targets on kron:20 are 10x METIS for `ldg` and `fennel`, and 10M edges a second for `hdrf`. "
        "METIS runs once.\n\n"
    ) + markdown_table(header, rows)


def measure(settings):
    parts = [
        f"{_PARTS} parts. A time is the whole `gm.partition` call, metrics included. MiB is the rise in peak "
        "resident memory, plus the peak of a library's own process. Every tenth vertex is for training, "
        "which only `pagraph` reads."
    ]
    if settings.data and settings.scale >= 1:
        for kind, file in _GRAPHS.items():
            graph = gm.read(settings.data / "graphs" / file)
            parts.append(_every_method(f"{file.partition('.')[0]} ({kind})", graph, settings))
    else:
        parts.append(_every_method("kron:10", gm.read("kron:10"), settings))
    parts += [_enron(settings.data)] if settings.data else []
    return "\n\n".join([*parts, _against_metis(settings)])


if __name__ == "__main__":
    gm.set_threads(int(sys.argv[3]))
    _one_run(*sys.argv[1:3])
