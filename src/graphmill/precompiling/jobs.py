"""The jobs of each group. Whatever kernels they use are the ones that get compiled.

A job is a command line, or a function where no command does the work. Its inputs are the samples.
"""

import functools
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path

from ..analytics import catalog

Job = str | Callable[[], object]

_FEATURES = "--features {}.npy --labels classes.npy --by-position"
_WAYS = ("", "--undirected")
_GENERATED = ("kron:8", "kron:18", "urand:16", "grid:600")
_REQUIRED = {"source": "--source 0", "sources": "--source 0", "sink": "--sink 199"}
_SMALL_ALPHA = "--alpha 1e-6"  # with which walks die out, whatever the weights


def _with_other_classes() -> None:
    """A model's last layer has kernels for each width that its outputs are padded to."""
    import numpy as np

    from ..gnn.registry import random_model
    from ..io.read import read

    for graph, outputs in itertools.product(map(read, ("small.txt", "large.txt")), (2, 3, 7, 40)):
        random_model("gcn", 64, hidden=64, outputs=outputs)(graph, np.ones((graph.num_vertices, 64)))


def _common() -> Iterator[Job]:
    files = sorted(path.name for size in ("small", "large") for path in Path().glob(f"{size}*"))
    graphs = [*(f"{file} {way}" for file in files for way in _WAYS), *_GENERATED]
    for work in ("run bfs", "run pagerank", "run components", "infer gcn"):
        yield from (f"{work} {graph}" for graph in graphs)
        yield f"{work} large.txt --threads 1 -o {work.split()[1]}.csv"
    for features, hidden in itertools.product(("words", "dense"), (16, 64, 128)):
        yield f"infer gcn small.txt --undirected {_FEATURES.format(features)} --hidden {hidden}"
    yield _with_other_classes
    for graph in ("large.txt", "kron:16"):
        yield f"info {graph}"
        yield f"run pagerank {graph} --prep reorder:dbg --compare --verify"
        yield f"infer gcn {graph} --hidden 64 --repeat 8"
    yield from (functools.partial(_in_python, file) for file in ("small.txt", "large.txt"))


def _in_python(file: str) -> None:
    """A command records its traversals, so a bare call may take other kernels."""
    from ..analytics.registry import ALGORITHMS
    from ..graph.graph import Graph
    from ..io.read import read

    given = read(file)
    for graph in (
        Graph.from_edges(*given.edges()),
        Graph.from_scipy(given.to_scipy()),
        given.to_undirected(),
    ):
        ALGORITHMS["bfs"].run(graph, 0)
        ALGORITHMS["pagerank"].run(graph)
        ALGORITHMS["components"].run(graph)
        graph.subgraph(graph.ids[::2])


def _algorithms() -> Iterator[Job]:
    for name in catalog.NAMES:
        options = catalog.description(name).options
        required = [_REQUIRED.get(key, "") for key, option in options.items() if option.is_required]
        required += [_SMALL_ALPHA] if "alpha" in options else []
        graphs = ["small.txt", "small-whole.txt"]
        graphs += [] if "sink" in options else ["small-real.csv"]  # capacities are whole
        switches = [f"--{key}" for key, option in options.items() if option.default is False]
        for graph, way in itertools.product(graphs, _WAYS):
            flags = [one for one in switches if one != "--weighted" or graph != "small.txt"]
            for flag in ("", *flags):
                yield " ".join(["run", name, graph, way, *required, flag, "--verify"])
        if name not in ("betweenness", "closeness"):  # which take a search for each vertex
            yield from (" ".join(["run", name, "large-whole.txt", way, *required]) for way in _WAYS)
        yield functools.partial(_call, name)


def _call(name: str) -> None:
    from ..analytics.registry import ALGORITHMS
    from ..io.read import read

    values: dict[str, object] = {"source": 0, "sources": [0], "sink": 199, "alpha": 1e-6}
    options = {key: values[key] for key in catalog.description(name).options if key in values}
    for file, undirected in itertools.product(("small.txt", "small-whole.txt"), (False, True)):
        ALGORITHMS[name].run(read(file, undirected=undirected), **options)


def _models() -> Iterator[Job]:
    from ..gnn.registry import BUILT_IN

    for model, mode, way in itertools.product(BUILT_IN, ("fused", "spmm", "mp"), _WAYS):
        for features, hidden in (("words", 16), ("dense", 64), ("dense", 128)):
            flags = f"{way} {_FEATURES.format(features)} --mode {mode} --hidden {hidden}"
            yield f"infer {model} small.txt {flags}"


def _use_step(name: str, undirected: bool) -> None:
    import numpy as np

    from ..gnn.loader import Loader
    from ..io.read import read
    from ..workloads.steps import prepare

    graph = read("small.txt", undirected=undirected)
    graph = graph.with_columns(vertex={"x": np.load("dense.npy"), "y": np.load("classes.npy")})
    graph = prepare(graph, name)
    if name.startswith("sample:"):
        list(Loader(graph, features="x", labels="y"))


def _steps() -> Iterator[Job]:
    from ..workloads.steps import methods

    # A step with epochs trains a model, which is PyTorch's work.
    for step in methods():
        if "epochs" not in step.parameters:
            yield from (functools.partial(_use_step, step.name, undirected) for undirected in (False, True))


def _round_trip(graph: str, name: str) -> None:
    from ..io.catalog import FORMATS
    from ..io.read import read
    from ..io.write import write

    path = f"written-{Path(graph).stem}-{name}{FORMATS[name].suffixes[0]}"
    write(read(graph, undirected=True), path, lossy=True)
    read(path)


def _formats() -> Iterator[Job]:
    from ..io.catalog import WRITABLE

    for name, graph in itertools.product(WRITABLE, ("small.txt", "large-whole.txt", "small-real.csv")):
        if (name, graph) != ("metis", "small-real.csv"):  # its weights are whole
            yield functools.partial(_round_trip, graph, name)


GROUPS: dict[str, Callable[[], Iterator[Job]]] = {
    "common": _common,
    "algorithms": _algorithms,
    "models": _models,
    "steps": _steps,
    "formats": _formats,
}
