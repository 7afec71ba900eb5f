"""What the suites that train models share: the data sets, the seeds, and the cells that compare results."""

import statistics

import numpy as np

import graphmill as gm

_DATA_SETS = {"Cora": "cora", "PubMed": "pubmed"}


def _stand_in():
    """Features and edges that both follow the class."""
    random = np.random.default_rng(0)
    y, sources = np.arange(300) % 3, random.integers(300, size=900)
    targets = 3 * random.integers(100, size=900) + y[sources]
    x = (random.random((300, 30)) < np.where(np.arange(30) % 3 == y[:, None], 0.3, 0.05)).astype(np.float32)
    graph = gm.Graph.from_edges(sources, targets, ids=np.arange(300), vertex_columns={"x": x, "y": y})
    return graph.to_undirected()


def labelled_graphs(settings):
    if settings.data is None:
        return {"Generated": _stand_in()}
    return {label: gm.read(name, data_dir=settings.data) for label, name in _DATA_SETS.items()}


def seeds_and_epochs(settings):
    return 3 if settings.scale >= 1 else 1, max(2, round(200 * min(settings.scale, 1)))


def cells(result, baseline):
    """Of each seed's accuracy in percent, some times, and bytes; with brackets that compare them."""
    (accuracies, *times, size), mean = result, statistics.mean(result[0])
    own = [f"{mean:.1f} ± {statistics.pstdev(accuracies):.1f}", *(f"{one:.2f}" for one in times)]
    own.append(f"{size / 2**20:.1f}")
    if result is baseline:
        return own
    changes = [f"{mean - statistics.mean(baseline[0]):+.1f}"]
    changes += [f"{one / other:.2f}x" for one, other in zip(result[1:], baseline[1:], strict=True)]
    return [f"{cell} ({change})" for cell, change in zip(own, changes, strict=True)]
